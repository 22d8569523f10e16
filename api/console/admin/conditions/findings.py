"""Where a chain does not fit its form or the directory, in the form's labels."""

from collections.abc import Iterable, Sequence

from api.console.language import N_
from api.console.visits import GuestVisit
from ntf.approvals.setup.fit import Finding, Unlisted
from ntf.approvals.setup.misfits import Lack, OfRequester, Schema
from ntf.conditions.fit import Misfit, Problem
from ntf.directory.spelling.spellings import Unknown
from ntf.errors import Invalid
from ntf.forms import FormField, read_form
from ntf.forms.fields import label_of

_MISFITS = {
    Problem.UNDECLARED: N_("It needs “%(field)s”, which the form does not have."),
    Problem.UNKNOWN: N_("It needs “%(field)s”, which the form does not have."),
    Problem.OPTIONAL: N_("It needs “%(field)s”, so a request that leaves it empty is refused."),
    Problem.NULLABLE: N_("It needs “%(field)s”, so a request that leaves it empty is refused."),
    Problem.WRONG_TYPE: N_("It takes “%(field)s” for another kind of field than the form has."),
    Problem.NO_SUCH_CHOICE: N_("It looks for “%(choice)s”, which “%(field)s” does not offer."),
}


def refuse_chain(visit: GuestVisit, findings: Iterable[Finding], schema: Schema) -> None:
    """Raises if any finding is certain. Each is placed at its field in the designer."""
    if certain := [finding for finding in findings if finding.certain]:
        errors = [{"field": f.field, "message": _cause(visit, f, schema)} for f in certain]
        raise Invalid(" ".join(in_words(visit, certain, schema)), code="misfit", errors=errors)


def refuse_form(visit: GuestVisit, findings: Iterable[Finding], schema: Schema) -> None:
    """`schema` is the form as it is stored, which still has the labels of what was removed."""
    if certain := [finding for finding in findings if finding.certain]:
        advice = visit.gettext("Publish a chain that does without it, and then change the form.")
        raise Invalid(" ".join([*in_words(visit, certain, schema), advice]), code="misfit")


def in_words(visit: GuestVisit, findings: Iterable[Finding], schema: Schema) -> list[str]:
    said = (f"{_step(visit, finding)} {_cause(visit, finding, schema)}" for finding in findings)
    return list(dict.fromkeys(said))


def _step(visit: GuestVisit, finding: Finding) -> str:
    step = {"number": finding.index + 1, "name": finding.step_name, "version": finding.version}
    if finding.version:
        return visit.gettext("Step %(number)s (%(name)s) of version %(version)s:", **step)
    return visit.gettext("Step %(number)s (%(name)s):", **step)


def _cause(visit: GuestVisit, finding: Finding, schema: Schema) -> str:
    meant: str | None = None
    match finding.cause:
        case Unknown("role", role, nearest):
            meant = nearest
            said = visit.gettext("Nobody holds the role “%(name)s”.", name=role)
        case Unknown(value=person) if finding.certain:
            said = visit.gettext("There is nobody called “%(name)s”.", name=person)
        case Unknown(value=person):
            said = visit.gettext("%(name)s is not active.", name=visit.name(person))
        case Unlisted(value, meant):
            said = visit.gettext(
                "The table of limits lacks “%(name)s”, so managers with it have a limit of 0.",
                name=value,
            )
            if meant:
                return f"{said} {visit.gettext('The table has “%(name)s”.', name=meant)}"
        case Lack.CUTS:
            said = visit.gettext("It lets approvers cut lines, which this type does not allow.")
        case Lack.GROUPS:
            said = visit.gettext("It needs a group, so choose what to ask separately for.")
        case OfRequester(Misfit(Problem.WRONG_TYPE, (*_, name))):
            said = visit.gettext("It takes “%(name)s” for another kind of person field.", name=name)
        case OfRequester(Misfit(_, (*_, name), meant)):
            said = visit.gettext("There is no person field “%(name)s”.", name=name)
        case Misfit(problem, path, other):
            # A formula's author needs the two spellings, which labels would hide.
            meant = other if problem is Problem.UNKNOWN and finding.version is None else None
            field = ".".join(path) if meant else _label(read_form(schema), path)
            said = visit.gettext(_MISFITS[problem], field=field, choice=other)
    return f"{said} {visit.gettext('Did you mean “%(name)s”?', name=meant)}" if meant else said


def _label(fields: Sequence[FormField], path: Iterable[str]) -> str:
    labels = []
    for key in path:
        found = next((field for field in fields if field.key == key), None)
        labels.append(found.label if found else label_of(key))
        fields = found.columns if found else ()
    return ": ".join(labels)
