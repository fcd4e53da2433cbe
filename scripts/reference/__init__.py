"""What Headscope should compute, written apart from it in PyTorch and transformers."""

from .models import Lstm, Model, Transformer, load, token_log_probs

__all__ = ["Lstm", "Model", "Transformer", "load", "token_log_probs"]
