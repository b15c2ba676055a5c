//! The names of OpenTelemetry's conventions for generative AI, which are not stable yet.

pub const OPERATION: &str = "gen_ai.operation.name";
pub const PROVIDER: &str = "gen_ai.provider.name";
pub const REQUEST_MODEL: &str = "gen_ai.request.model";
pub const MAX_TOKENS: &str = "gen_ai.request.max_tokens";
pub const RESPONSE_MODEL: &str = "gen_ai.response.model";
pub const FINISH_REASONS: &str = "gen_ai.response.finish_reasons";
pub const INPUT_TOKENS: &str = "gen_ai.usage.input_tokens";
pub const OUTPUT_TOKENS: &str = "gen_ai.usage.output_tokens";
pub const PROMPT_NAME: &str = "gen_ai.prompt.name";
pub const PROMPT_VERSION: &str = "gen_ai.prompt.version";
pub const TOOL_NAME: &str = "gen_ai.tool.name";
