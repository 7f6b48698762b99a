"""The one method interface: R references, Python ports and third-party wrappers."""
