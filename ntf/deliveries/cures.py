"""For each reason why a message did not reach someone: what an admin can do, and where."""

from typing import Literal, NamedTuple

from ntf.phrases import Phrase

Place = Literal["person", "channel", "suppressions", "wording", "types", "request"]


class Cure(NamedTuple):
    advice: Phrase
    place: Place | None = None  # None where only the recipient can act, or nothing is wrong.


_REASONS = {
    ("type_preference", "category_preference", "channel_preference"): Cure(
        Phrase("They turned this off. Only they can turn it on again, under Preferences.")
    ),
    ("not_a_default",): Cure(
        Phrase("This notice uses this channel only for those who turn it on, under Preferences.")
    ),
    ("number_not_verified", "no_whatsapp_opt_in"): Cure(
        Phrase("Ask them to confirm their number under Preferences, and to opt in for WhatsApp.")
    ),
    ("no_device", "device_not_registered", "invalid_device_token"): Cure(
        Phrase("Ask them to sign in to the mobile app, and to allow its notifications.")
    ),
    ("quiet_hours", "digest"): Cure(
        Phrase("It will be sent at that time. They can choose other times under Preferences.")
    ),
    ("no_address", "invalid_address"): Cure(
        Phrase("Give them an address that this channel can use."), "person"
    ),
    ("slack_users_not_found", "slack_user_disabled", "teams_user_not_found"): Cure(
        Phrase("Their e-mail address here must be that of an active account in the workspace."),
        "person",
    ),
    ("teams_address_shared",): Cure(
        Phrase("Several accounts in Microsoft Entra have their e-mail address. Leave it on one.")
    ),
    ("teams_not_installed",): Cure(
        Phrase("Install the app for them in the Teams admin centre. That can take some hours."),
        "channel",
    ),
    ("teams_blocked",): Cure(Phrase("They have blocked or removed the app in Teams.")),
    ("person_not_active", "isolation_refused"): Cure(
        Phrase("Only active people get messages. Check their status."), "person"
    ),
    (
        *("suppressed", "no_such_mailbox", "bounced", "complained"),
        *("opted_out", "not_on_whatsapp"),
    ): Cure(
        Phrase("Correct their address. If it is right, clear it, and later messages will be sent."),
        "suppressions",
    ),
    ("smtp_550", "smtp_551", "smtp_552", "smtp_553", "soft_bounce"): Cure(
        Phrase("Their mail server refused it. Check their address, and that the mailbox has room."),
        "person",
    ),
    ("channel_disabled", "channel_not_set_up", "no_provider_left"): Cure(
        Phrase("Turn the channel on, and give it a provider."), "channel"
    ),
    ("channel_not_installed",): Cure(
        Phrase("Ask whoever runs the service to install this channel's provider in every worker.")
    ),
    ("monthly_cap_reached",): Cure(Phrase("Raise the cap, or wait for next month."), "channel"),
    ("no_whatsapp_template", "sms_too_long"): Cure(
        Phrase("An HR admin can give this notice wording that suits the channel."), "wording"
    ),
    ("type_disabled",): Cure(Phrase("Turn this type of notice on again."), "types"),
    ("request_invalid", "request_pending", "request_failed", "excluded"): Cure(
        Phrase("The request for the notice says why, and can be replayed if it failed."), "request"
    ),
    ("duplicate_occurrence", "folded"): Cure(Phrase("They had already been told of this.")),
    (
        *("task_closed", "delegation_ended", "resolved", "cancelled", "replaced", "invalid"),
        "question_closed",
        *("expired", "type_retired", "notice_deleted", "erased"),
    ): Cure(Phrase("It was no longer wanted when its turn came. Nothing needs mending.")),
}
CURES = {reason: cure for reasons, cure in _REASONS.items() for reason in reasons}
_OF_A_PROVIDER = Cure(
    Phrase("The provider did not deliver it. Check the channel's accounts, and send a test."),
    "channel",
)


def cure_for(reason: str) -> Cure:
    return CURES.get(reason, _OF_A_PROVIDER)
