"""Ways to reach a model. Each makes single requests; retries and budgets are the caller's."""

from evolve_lsp.core.protocols import Model
from evolve_lsp.propose.catalogue import ModelSpec
from evolve_lsp.propose.providers.base import Access
from evolve_lsp.propose.providers.programs import ClaudeCliModel, CommandModel


def connect(spec: ModelSpec, access: Access) -> Model:
    """Slow, since an SDK takes a second or two to import."""
    match spec.provider:
        case "anthropic":
            from evolve_lsp.propose.providers.anthropic import AnthropicModel

            return AnthropicModel(spec, access)
        case "openai":
            from evolve_lsp.propose.providers.openai import OpenAIModel

            return OpenAIModel(spec, access)
        case "claude-cli":
            return ClaudeCliModel(spec, access)
    return CommandModel(spec, access)
