"""When a provider's word proves that someone owns an e-mail address. Pure."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

GOOGLE = "https://accounts.google.com"
_ENTRA_DOMAINS = (
    *(".microsoftonline.com", ".microsoftonline.us", ".microsoftonline.cn", ".ciamlogin.com"),
    *(".sts.windows.net", ".sts.chinacloudapi.cn"),
)

Claims = Mapping[str, Any]


def spellings(issuer: str) -> list[str]:
    """What the issuer may call itself in an ID token."""
    return [issuer, "accounts.google.com"] if issuer == GOOGLE else [issuer]


def has_own_proof(issuer: str) -> bool:
    """Anyone can bring an address of their choice to these two, so it is never taken on trust."""
    return issuer == GOOGLE or _is_entra(issuer)


def needs_user_info(issuer: str, claims: Claims) -> bool:
    """Okta, for one, says only there whether the address is verified."""
    return not has_own_proof(issuer) and _verified(claims) is None


def with_user_info(claims: Claims, info: Claims) -> dict[str, Any]:
    """The ID token wins, and one address is never vouched for by what is said of another."""
    if info["sub"] != claims["sub"]:
        return dict(claims)
    merged = {**info, **claims}
    if "email" in info and str(info["email"]).lower() != str(merged["email"]).lower():
        merged["email_verified"] = claims.get("email_verified")
        merged["xms_edov"] = claims.get("xms_edov")
    return merged


def objection_to_email(issuer: str, claims: Claims, trusted: bool) -> str | None:
    """Why the `email` claim may be someone else's address, in words for whoever is signing in."""
    verified = _verified(claims)
    if verified is False:
        return "The provider has not verified your e-mail address."
    if _is_entra(issuer):
        if _flag(claims.get("xms_edov")):
            return None
        return (
            "Microsoft did not say that your e-mail address is verified. Ask your IT team to add "
            "the optional claim xms_edov to this application's ID token."
        )
    if issuer == GOOGLE:
        if str(claims["email"]).lower().endswith("@gmail.com") or (verified and claims.get("hd")):
            return None
        return "Google vouches only for Gmail and Google Workspace addresses, and yours is neither."
    if verified or trusted:
        return None
    return (
        "The provider did not say that your e-mail address is verified. Ask your IT team to have "
        "it send the claim email_verified."
    )


def _is_entra(issuer: str) -> bool:
    return f".{urlsplit(issuer).hostname}".endswith(_ENTRA_DOMAINS)


def _verified(claims: Claims) -> bool | None:
    """None if the provider does not say."""
    said = {_flag(claims.get(name)) for name in ("email_verified", "xms_edov")} - {None}
    return all(said) if said else None


def _flag(value: object) -> bool | None:
    """Some providers send their booleans as text."""
    return None if value is None else str(value).lower() in ("true", "1")
