"""NTF_SECRET: what is derived from it, whether it is the right one, and replacing it."""

from ntf.secrets.keys import Secrets

__all__ = ["Secrets"]
