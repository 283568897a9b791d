"""This module gets Vertex's short-lived tokens, with google-auth from the `vertex` extra."""

import json
import threading
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.config.clouds import GOOGLE_CREDENTIALS
from orchestrator.errors import InputError, install_command
from orchestrator.gateway.errors import Misconfigured, Unreachable
from orchestrator.text import clip

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_SECONDS = 20


class GoogleTokens:
    """Gives tokens for the one credentials file that the user has named.

    It never looks for other credentials, so a run cannot use an identity by accident.
    """

    def __init__(self, path: str) -> None:
        try:
            from google.oauth2 import credentials, service_account
        except ImportError:
            advice = install_command("vertex")
            raise InputError(f"Vertex needs the `vertex` extra: {advice}") from None
        loaders: dict[str, Any] = {
            "service_account": service_account.Credentials.from_service_account_info,
            "authorized_user": credentials.Credentials.from_authorized_user_info,
        }
        try:
            content = json.loads(Path(path).read_bytes())
            self._credentials = loaders[content["type"]](content, scopes=_SCOPES)
        except OSError as error:
            cause = f"cannot be read: {error.strerror}"
            raise InputError(f"the file that {GOOGLE_CREDENTIALS} names {cause}") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"the file that {GOOGLE_CREDENTIALS} names is neither a service account's key nor "
                "the one that `gcloud auth application-default login` writes"
            ) from None
        self._refreshing = threading.Lock()

    def token(self) -> str:
        """Return a token that is valid for some minutes more. It may block on the network."""
        from google.auth.exceptions import GoogleAuthError, TransportError
        from google.auth.transport.requests import Request

        with self._refreshing:
            try:
                if not self._credentials.valid:
                    self._credentials.refresh(partial(Request(), timeout=_SECONDS))
            except GoogleAuthError as error:
                cause = clip(str(error.args[0] if error.args else error), 300)
                if isinstance(error, TransportError) or error.retryable:
                    raise Unreachable(f"Google gave no token ({cause})") from None
                raise Misconfigured(
                    f"Google refused the credentials ({cause}). Renew the file that "
                    f"{GOOGLE_CREDENTIALS} names, then resume"
                ) from None
            return str(self._credentials.token)
