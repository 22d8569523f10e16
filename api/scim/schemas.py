"""The attributes that NTF keeps. Any other, such as a password or a role, is dropped unread."""

import json
from functools import lru_cache
from typing import Annotated, Any, ClassVar

import scim2_models as scim
from pydantic import BeforeValidator, Field, create_model
from scim2_models import URN, CaseExact, ComplexAttribute, Mutability, Required, Uniqueness
from scim2_models.resources.resource import AnyExtension

from ntf.directory.scim.mapping import ENTERPRISE, EXTENSION

MAX_RESULTS = 200

# What Entra ID needs.
_POLICY = scim.ScimPolicy(
    unknown=scim.ScimPolicy.Unknown.ignore,
    remove_value_as_filter=scim.ScimPolicy.RemoveValue.apply,
    unmatched_path_filter=scim.ScimPolicy.UnmatchedPathFilter.create,
)
_CONFIG = scim.ServiceProviderConfig(
    patch=scim.Patch(supported=True),
    bulk=scim.Bulk(supported=False, max_operations=0, max_payload_size=0),
    filter=scim.Filter(supported=True, max_results=MAX_RESULTS),
    change_password=scim.ChangePassword(supported=False),
    sort=scim.Sort(supported=False),
    etag=scim.ETag(supported=False),
    authentication_schemes=[
        scim.AuthenticationScheme(
            type=scim.AuthenticationScheme.Type.oauthbearertoken,
            name="Service key",
            description="A key with the role `directory`, as a bearer token.",
        )
    ],
)


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int | float) else value


Text = Annotated[str | None, BeforeValidator(_as_text)]


class Email(ComplexAttribute):
    # Plain text, since the library's own type refuses a company's `.local` addresses.
    value: str | None = None
    display: str | None = None
    type: str | None = Field(None, examples=["work", "home", "other"])
    primary: bool | None = None


class Manager(ComplexAttribute):
    value: Annotated[Text, CaseExact.true] = None


class EnterpriseUser(scim.Extension):
    """Where a person stands in the organisation."""

    __schema__ = URN(ENTERPRISE)

    employee_number: Text = None
    cost_center: Text = None
    organization: str | None = None
    division: str | None = None
    department: str | None = None
    manager: Manager | None = None


class User(scim.Resource[AnyExtension]):
    """A person."""

    __schema__ = scim.User.__schema__

    user_name: Annotated[str | None, Uniqueness.server, Required.true] = None
    name: scim.Name | None = None
    display_name: str | None = None
    title: str | None = None
    user_type: str | None = None
    preferred_language: str | None = None
    locale: str | None = None
    timezone: str | None = None
    active: bool | None = None
    emails: list[Email] | None = None
    phone_numbers: list[scim.PhoneNumber] | None = None
    addresses: list[scim.Address] | None = None


class Member(ComplexAttribute):
    value: Annotated[str | None, Mutability.immutable, CaseExact.true] = None
    ref: Annotated[scim.Reference["User"] | None, Mutability.immutable] = Field(  # type: ignore[type-arg]
        None, serialization_alias="$ref", validation_alias="$ref"
    )


class Group(scim.Resource[Any]):
    """People to whom an owner may give roles."""

    __schema__ = scim.Group.__schema__

    display_name: Annotated[str | None, Uniqueness.server, Required.true] = None
    members: list[Member] | None = None


class _PersonFields(scim.Extension):
    __schema__: ClassVar[URN] = URN(EXTENSION)


@lru_cache(maxsize=64)
def provider_with(keys: tuple[str, ...]) -> scim.ScimProvider:
    """`keys` are the person fields that have an attribute of their own."""
    extensions: list[type[scim.Extension]] = [EnterpriseUser]
    user: Any = User[EnterpriseUser]
    if keys:
        # Numbered, since a key may be a word that pydantic uses.
        fields: dict[str, Any] = {
            f"field_{n}": (Text, Field(None, serialization_alias=key, validation_alias=key))
            for n, key in enumerate(keys)
        }
        own = create_model("PersonFields", __base__=_PersonFields, **fields)
        extensions.append(own)
        user = User.__class_getitem__(EnterpriseUser | own)
    types = [scim.ResourceType.from_resource(model) for model in (user, Group)]
    return scim.ScimProvider([User, Group, *extensions], types, _CONFIG, _POLICY)
