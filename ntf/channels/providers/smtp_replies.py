"""Whose trouble an SMTP failure is: the account's, the message's or the recipient's.

Reply codes do not say. Microsoft answers 554 both to a bad message and to a mailbox that has used
its day's quota, so the extended code and the text are read too.
"""

import re
import ssl

from aiosmtplib import SMTPRecipientRefused, SMTPResponseException, SMTPSenderRefused

from ntf.channels.provider import Answer, Dead, Misconfigured, Permanent, Retry
from ntf.net.addresses import AddressError, ForbiddenAddress

NEEDS_LOGIN = {530, 534, 535, 538}


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# The first that matches a refusal names the reason.
_ACCOUNT_FAULTS = {
    "smtp_daily_quota": _any(
        r"SubmissionQuotaExceeded",
        r"^5.. 5\.(4\.5|1\.90|7\.23[23])\b",
        r"\bdaily [\w ]*(quota|limit)",
    ),
    "smtp_send_as_denied": _any(r"SendAsDenied", r"^5.. 5\.7\.60\b"),
    "smtp_sender_blocked": _any(
        r"^5.. 5\.(2\.25[1-5]|1\.8|7\.70[58]|7\.750)\b",
        r"OutboundSpamException",
        r"\bsending (is )?(paused|suspended)",
        r"Client host rejected",
    ),
    "smtp_identity_not_verified": _any(r"^5.*\bnot verified"),
    "smtp_access_denied": _any(r"^554 Access denied"),
    "smtp_sender_refused": _any(r"^5.*Sender address rejected"),  # Postfix says so at RCPT.
}
# After DATA these are about the sender's mailbox. At RCPT they are about the recipient's.
_MAILBOX_FAULTS = {
    "smtp_sender_mailbox_full": _any(r"^554 5\.2\.2\b"),
    "smtp_submission_refused": _any(r"^554 5\.2\.0\b(?!.*(InvalidRecipients|TooBig|SizeExceeded))"),
}
_THROTTLED = _any(
    r"^4.. 4\.(3\.2|4\.5|7\.28|7\.500)\b(?!.*(not available|shutting down))",
    r"^421 4\.7\.0 Try again later",
    r"throttl|\brate.?limit|(sending|submission|unusual) rate|relay limit",
    r"too (many|much) (concurrent|connections|messages|mail|login)",
)
_NO_SUCH_MAILBOX = _any(r"^5.*\b5\.1\.(1|10)\b")
_NO_RELAYING = _any(r"^5.*\brelay", r"Relay access denied")


def of_connecting(error: Exception) -> Misconfigured | Retry:
    if isinstance(error, AddressError):
        return (Misconfigured if isinstance(error, ForbiddenAddress) else Retry)(error.reason)
    for cause in (error, error.__cause__):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Misconfigured("smtp_certificate_not_trusted")
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return Misconfigured("smtp_tls_failed")
    if isinstance(error, SMTPResponseException):
        reason = f"smtp_{error.code}"
        if error.code >= 500:
            return Misconfigured(reason)
        return Retry(reason, throttled=bool(_THROTTLED.search(_reply(error))))
    if isinstance(error, OSError):
        return Retry("smtp_timeout" if isinstance(error, TimeoutError) else "smtp_unreachable")
    return Misconfigured("smtp_starttls_or_login_not_offered")


def of_sending(error: Exception) -> Answer:
    if not isinstance(error, SMTPResponseException):
        return Retry("smtp_timeout" if isinstance(error, TimeoutError) else "smtp_disconnected")
    reason, reply = f"smtp_{error.code}", _reply(error)
    at_recipient = isinstance(error, SMTPRecipientRefused)
    faults = _ACCOUNT_FAULTS if at_recipient else _ACCOUNT_FAULTS | _MAILBOX_FAULTS
    for fault, pattern in faults.items():
        if pattern.search(reply):
            return Misconfigured(fault)
    if error.code in NEEDS_LOGIN:
        return Misconfigured(reason)
    if at_recipient and _NO_SUCH_MAILBOX.search(reply):
        return Dead("no_such_mailbox")
    if at_recipient and _NO_RELAYING.search(reply):
        return Misconfigured("smtp_relaying_denied")
    if error.code < 500:
        if _THROTTLED.search(reply):
            return Retry(reason, throttled=True)
        return Retry(reason, of_recipient=at_recipient and error.code != 421)
    if isinstance(error, SMTPSenderRefused):
        return Misconfigured("smtp_sender_refused")
    return Permanent(reason)


def _reply(error: SMTPResponseException) -> str:
    """On one line, and without addresses: `relay@example.com` says nothing about relaying."""
    words = error.message[:2000].split()
    return " ".join([str(error.code), *(word for word in words if "@" not in word)])
