"""OpenID Connect's authorization code flow, with PKCE, a state and a nonce."""

import asyncio
import base64
import hashlib
import secrets
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import httpx
import jwt
import sqlalchemy as sa
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory.tables import people
from ntf.errors import Forbidden
from ntf.net.addresses import AddressError, AddressGuard
from ntf.net.http import CheckedTransport
from ntf.phrases import Phrase
from ntf.runtime import Runtime
from ntf.sign_in import rules
from ntf.sign_in.sessions import active_people, has_email
from ntf.sign_in.tables import providers
from ntf.values import Text

M = TypeVar("M", bound=BaseModel)

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384", "EdDSA"]


class SignInFailed(Forbidden):
    code = "sign_in_failed"


def _secure(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise ValueError("this is not a URL") from None
    schemes = ("https", "http") if url.host in ("127.0.0.1", "::1", "localhost") else ("https",)
    if url.scheme not in schemes or not url.host or not 0 < (url.port or 1) < 65536:
        raise ValueError("write a URL that begins with https://")
    return text


SecureUrl = Annotated[Text, Field(max_length=1000), AfterValidator(_secure)]


class Metadata(BaseModel):
    issuer: SecureUrl
    authorization_endpoint: SecureUrl
    token_endpoint: SecureUrl
    jwks_uri: SecureUrl
    userinfo_endpoint: SecureUrl | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class _Tokens(BaseModel):
    id_token: str
    access_token: str = Field("", pattern=r"^[ -~]*$")


class _Keys(BaseModel):
    keys: list[dict[str, Any]]


class _UserInfo(BaseModel, extra="allow"):
    sub: str


class Attempt(BaseModel):
    """What the browser keeps between leaving for the provider and coming back."""

    tenant: str
    state: str = Field(default_factory=secrets.token_urlsafe)
    nonce: str = Field(default_factory=secrets.token_urlsafe)
    verifier: str = Field(default_factory=secrets.token_urlsafe)


def redirect_uri(runtime: Runtime) -> str:
    return f"{runtime.config.url}/console/sign-in/oidc/callback"


async def label(tx: Tx) -> str | None:
    """What the sign-in page calls the provider, if there is one."""
    found: str | None = await tx.scalar(sa.select(providers.c.label))
    return found


async def discover(runtime: Runtime, issuer: str) -> Metadata:
    base = issuer.removesuffix("/.well-known/openid-configuration").rstrip("/")
    found = await _ask(runtime, Metadata, "GET", f"{base}/.well-known/openid-configuration")
    if found.issuer.rstrip("/") != base:
        raise SignInFailed(
            Phrase(
                "The provider calls itself %(issuer)s, so use that as the issuer.",
                issuer=found.issuer,
            )
        )
    return found


async def authorization_url(runtime: Runtime, attempt: Attempt) -> str:
    provider = await _provider(runtime, attempt.tenant)
    metadata = await discover(runtime, provider.issuer)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest())
    query = {
        "response_type": "code",
        "scope": "openid email profile",
        "client_id": provider.client_id,
        "redirect_uri": redirect_uri(runtime),
        "state": attempt.state,
        "nonce": attempt.nonce,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    return str(httpx.URL(metadata.authorization_endpoint).copy_merge_params(query))


async def identify(runtime: Runtime, attempt: Attempt, state: str, code: str) -> str:
    """The active person for whom the provider vouches."""
    if not secrets.compare_digest(state.encode(), attempt.state.encode()):
        raise SignInFailed("This sign-in began in another browser or tab. Start again.")
    if not code:
        raise SignInFailed("The provider did not sign you in.")
    provider = await _provider(runtime, attempt.tenant)
    metadata = await discover(runtime, provider.issuer)
    granted = await _exchange(runtime, provider, metadata, code, attempt.verifier)
    keys = await _ask(runtime, _Keys, "GET", metadata.jwks_uri)
    claims = _verified(granted.id_token, keys, provider, attempt.nonce)
    claim = provider.person_claim or "email"
    if metadata.userinfo_endpoint and (
        claim not in claims or (claim == "email" and rules.needs_user_info(provider.issuer, claims))
    ):
        bearer = {"Authorization": f"Bearer {granted.access_token}"}
        try:
            info = await _ask(runtime, _UserInfo, "GET", metadata.userinfo_endpoint, headers=bearer)
            claims = rules.with_user_info(claims, info.model_dump())
        except SignInFailed:
            if not (provider.trust_email and claim in claims):
                raise
    value = claims.get(claim)
    if not isinstance(value, str | int) or not str(value).isprintable():
        raise SignInFailed(Phrase("The provider sent no %(claim)s claim.", claim=claim))
    if claim == "email" and (
        objection := rules.objection_to_email(provider.issuer, claims, provider.trust_email)
    ):
        raise SignInFailed(objection)
    match = people.c.id == str(value) if provider.person_claim else has_email(str(value))
    async with runtime.db.tenant(attempt.tenant) as tx:
        found = await tx.scalars(active_people(match).limit(2))
    if len(found) != 1:
        given = {"claim": claim, "value": value}
        raise SignInFailed(
            Phrase(
                "More than one person here has the %(claim)s %(value)s. Ask your HR team.", **given
            )
            if found
            else Phrase(
                "No active person here has the %(claim)s %(value)s. Ask your HR team.", **given
            )
        )
    return str(found[0])


async def _provider(runtime: Runtime, tenant: str) -> Row:
    async with runtime.db.tenant(tenant) as tx:
        if (provider := await tx.first(providers.select())) is None:
            raise SignInFailed("This organisation has not set up single sign-on.")
        return provider


async def _exchange(
    runtime: Runtime, provider: Row, metadata: Metadata, code: str, verifier: str
) -> _Tokens:
    secret = runtime.secrets.decrypt(provider.sealed_secret)
    form = {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": redirect_uri(runtime),
        "code_verifier": verifier,
    }
    login = None
    if "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
        login = (quote(provider.client_id, safe=""), quote(secret, safe=""))
    else:
        form |= {"client_id": provider.client_id, "client_secret": secret}
    return await _ask(runtime, _Tokens, "POST", metadata.token_endpoint, data=form, auth=login)


def _verified(id_token: str, keys: _Keys, provider: Row, nonce: str) -> dict[str, Any]:
    try:
        known = jwt.PyJWKSet(keys.keys)
        name = jwt.get_unverified_header(id_token).get("kid")
        claims = jwt.decode(
            id_token,
            known[name] if name else known.keys[0],
            _ALGORITHMS,
            audience=provider.client_id,
            issuer=rules.spellings(provider.issuer),
            leeway=60,
            options={"require": ["exp", "iat", "sub"]},
        )
    except (jwt.PyJWTError, KeyError):
        claims = {}
    if claims.get("nonce") != nonce or claims.get("azp", provider.client_id) != provider.client_id:
        raise SignInFailed("The provider's ID token is not valid for this sign-in.")
    return claims


async def _ask(runtime: Runtime, model: type[M], method: str, url: str, **options: Any) -> M:
    """Every address is checked, since the provider's own metadata names most of them."""
    transport = CheckedTransport(AddressGuard(runtime.config.allowed_networks))
    try:
        async with asyncio.timeout(10), httpx.AsyncClient(transport=transport) as client:
            response = await client.request(method, url, **options)
        if response.status_code != 200:
            raise SignInFailed(
                Phrase(
                    "%(url)s answered %(status_code)s.", url=url, status_code=response.status_code
                )
            )
        return model.model_validate_json(response.content)
    except AddressError as error:
        raise SignInFailed(str(error)) from None
    except (httpx.HTTPError, TimeoutError):
        raise SignInFailed(Phrase("%(url)s could not be reached.", url=url)) from None
    except ValidationError:
        raise SignInFailed(
            Phrase("%(url)s did not answer as an OpenID provider does.", url=url)
        ) from None
