"""Files that usually hold credentials, recognised by name alone."""

import re
from pathlib import Path

# Compiled at first use, since that takes milliseconds and not every turn reads a file.
_NAMES = r"""(?xis)
      \.env(?:[._-].*)? | .*\.env | \.envrc | \.dev\.vars | \.flaskenv
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.htpasswd | \.git-credentials | \.dockercfg
    | \.s3cfg | \.boto | \.vault[-_](?:token|pass.*) | \.terraformrc | \.\w+_history | kubeconfig | daemon\.port
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)? | ssh_host_\w+_key
    | .*\.(?:key|pem|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|tfstate|tfstate\.backup)
    | \.?(?:credentials|secrets?)\.(?:json|ya?ml|toml|ini|xml|properties|tfvars|tfrc\.json) | \.secrets
    | (?:client_secret|service[-_]?account).*\.json | application_default_credentials\.json | terraform\.tfvars
"""
_PUBLIC_NAMES = r"""(?xis)
      (?:.*[._-])?(?:example|sample|template|tmpl|dist|defaults|schema)(?:\.\w+)?
    | .*\.pub | (?:.*[._-])?(?:ca|cacerts?|certs?|bundle|chain|fullchain|roots|pub|public|pubkey)\.pem
"""
# Names that are ordinary anywhere else.
_PLACES = r"""(?xi)
      /\.ssh/(?!(?:config|known_hosts|authorized_keys|[^/]*\.pub)$) | /\.gnupg/ | /\.password-store/
    | /\.aws/(?:credentials$|sso/|cli/) | /\.azure/[^/]*token | /(?:\.config|Roaming)/gcloud/ | /\.kube/config$
    | /\.docker/config\.json$ | /(?:gh|GitHub\ CLI)/hosts\.yml$ | /\.(?:cargo|gem)/credentials$ | /git/credentials$
    | /\.(?:codex|composer)/auth\.json$ | /huggingface/token$ | ^/proc/.*/environ$ | ^/etc/g?shadow$
    | ^(?:/private)?/tmp/mendcode-\d+/.*\.port$
"""


def is_secret_file(path: Path) -> bool:
    return is_secret_name(path.name) or bool(re.search(_PLACES, path.as_posix()))


def is_secret_name(name: str) -> bool:
    return bool(re.fullmatch(_NAMES, name)) and not re.fullmatch(_PUBLIC_NAMES, name)
