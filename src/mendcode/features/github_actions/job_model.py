"""The chosen model, as a runner must be told of it. No key is needed here."""

from urllib.parse import urlsplit

from mendcode.api.daemon import Place, UserError
from mendcode.api.daemon.models import is_profile_for
from mendcode.features.github_actions.contract import JobModel
from mendcode.system.addresses import is_private
from mendcode.system.errors import UsageError, suggestion
from mendcode.system.text import one_line, to_json

_RUNNERS_OWN = ("GITHUB_", "GH_", "RUNNER_")


def job_model(place: Place) -> JobModel:
    settings = place.workspace.settings
    written, _, model = settings.get("model", "").partition("/")
    if not model:
        raise UsageError("The workflow needs a model. Name one with --model PROVIDER/ID.")
    spellings = {name.lower(): name for name in settings["providers"]}
    if not (provider := written if written in settings["providers"] else spellings.get(written.lower())):
        hint = suggestion(written, list(settings["providers"])) or f" There are: {', '.join(sorted(spellings))}."
        raise UsageError(f"There is no provider {one_line(written, 60)!r}.{hint}")
    name, entry, warnings = f"{provider}/{model}", settings["providers"][provider], []
    address = urlsplit(entry.get("baseUrl", ""))
    if not address.hostname:
        raise UserError(f'The provider {provider} has no "baseUrl" for a runner to call. Choose another --model.')
    if is_private(address.hostname):
        warnings.append(f"GitHub's runners cannot reach {address.hostname}. Change `runs-on` to one that can.")
    if place.workspace.environment.get(variable := entry.get("baseUrlEnv", "")):
        warnings.append(f"The jobs do not get {variable}, so they will call {address.hostname}.")
    secret = _secret(entry.get("apiKeyEnv", []))
    if not (secret or is_private(address.hostname)):
        warnings.append(f"The jobs will send no key. If it takes one, set `providers.{provider}.apiKeyEnv`.")
    own = {key: entry[key] for key in ("api", "baseUrl") if key in entry} | ({"apiKeyEnv": secret} if secret else {})
    profiles = {key: each for key, each in settings.get("modelProfiles", {}).items() if is_profile_for(key, name)}
    needed = {"providers": {provider: own}} | ({"modelProfiles": profiles} if profiles else {})
    if "@" in address.netloc or address.query or place.mask(text := to_json(needed).decode()) != text:
        raise UserError(f"The address of {provider} may hold a secret, and a workflow is committed. Use `apiKeyEnv`.")
    return JobModel(name=name, settings=needed, secret=secret, warnings=warnings)


def _secret(variables: str | list[str]) -> str:
    """GitHub keeps secrets' names in upper case, and some names for itself."""
    name = (variables if isinstance(variables, str) else next(iter(variables), "")).upper()
    return "MODEL_API_KEY" if name.startswith(_RUNNERS_OWN) else name
