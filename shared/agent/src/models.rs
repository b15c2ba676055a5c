//! The models that the environment names.

use reqwest::Url;
use rust_decimal::Decimal;
use vouch_core::Route;

/// In US dollars for a million tokens of input and of output. Too high for most models, so that a budget errs safely.
const DEFAULT_PRICE: &str = "5/25";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    /// Or any server that speaks its protocol.
    OpenAi,
    Anthropic,
    Bedrock,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    First,
    Strong,
    Embedding,
}

impl Role {
    /// The names of its settings begin with this.
    pub fn prefix(self) -> &'static str {
        match self {
            Role::First => "VOUCH_MODEL",
            Role::Strong => "VOUCH_STRONG_MODEL",
            Role::Embedding => "VOUCH_EMBEDDING",
        }
    }
}

#[derive(Clone)]
pub struct Model {
    /// As in `openai/NAME`.
    pub name: String,
    pub provider: Provider,
    /// The provider's own name for it.
    pub id: String,
    pub role: Role,
    /// Whether it is served where the first model is, and so may share its key.
    pub is_at_first_address: bool,
    pub(crate) url: Url,
    pub(crate) key: Option<String>,
    pub(crate) region: String,
    price: (Decimal, Decimal),
}

impl Model {
    /// In the order of their roles, as far as they are set.
    pub fn all_from(variable: &dyn Fn(&str) -> Option<String>) -> Result<Vec<Model>, String> {
        let variable =
            |name: &str| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let mut models: Vec<Model> = Vec::new();
        for role in [Role::First, Role::Strong, Role::Embedding] {
            let (prefix, embeds) = (role.prefix(), role == Role::Embedding);
            let Some(name) = variable(if embeds { "VOUCH_EMBEDDING_MODEL" } else { prefix }) else { continue };
            let own = |suffix: &str| variable(&format!("{prefix}_{suffix}"));
            let region =
                variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).unwrap_or("us-east-1".into());
            let (provider, id, home, usual_key) = match name.split_once('/').filter(|(_, id)| !id.is_empty()) {
                Some(("openai", id)) => (Provider::OpenAi, id, "https://api.openai.com/v1".into(), "OPENAI_API_KEY"),
                Some(("anthropic", id)) if !embeds => {
                    (Provider::Anthropic, id, "https://api.anthropic.com/v1".into(), "ANTHROPIC_API_KEY")
                }
                Some(("bedrock", id)) => (
                    Provider::Bedrock,
                    id,
                    format!("https://bedrock-runtime.{region}.amazonaws.com"),
                    "AWS_BEARER_TOKEN_BEDROCK",
                ),
                _ if embeds => return Err("VOUCH_EMBEDDING_MODEL must be openai/NAME or bedrock/ID".into()),
                _ => return Err(format!("{prefix} must be openai/NAME, anthropic/NAME or bedrock/ID")),
            };
            let named_url = own("URL").or_else(|| variable("VOUCH_MODEL_URL"));
            let url = Url::parse(named_url.as_ref().unwrap_or(&home))
                .ok()
                .filter(|url| ["http", "https"].contains(&url.scheme()));
            let url = url.ok_or(format!("{prefix}_URL must be an http or https address"))?;
            // A key goes only to the server that it was given for.
            let shares_server = models.first().map_or(!embeds, |first| first.url.origin() == url.origin());
            let shared_key = variable("VOUCH_MODEL_KEY").filter(|_| shares_server);
            let key = own("KEY").or(shared_key).or_else(|| variable(usual_key).filter(|_| named_url.is_none()));
            let price = parse_price(&own("PRICE").unwrap_or(DEFAULT_PRICE.into()));
            let price = price.ok_or(format!(
                "{prefix}_PRICE must be dollars for a million tokens of input and of output, as in 0.25/1.25"
            ))?;
            models.push(Model {
                id: id.into(),
                provider,
                role,
                is_at_first_address: shares_server,
                url,
                key,
                region,
                price,
                name,
            });
        }
        Ok(models)
    }

    pub fn route(&self) -> Route {
        Route { model: self.name.clone(), endpoint: self.url.origin().ascii_serialization() }
    }

    /// In millionths of a dollar, rounded up.
    pub(crate) fn cost(&self, (input, output): (u32, u32)) -> i64 {
        (self.price.0 * Decimal::from(input) + self.price.1 * Decimal::from(output))
            .ceil()
            .try_into()
            .unwrap_or(i64::MAX / 4)
    }
}

fn parse_price(text: &str) -> Option<(Decimal, Decimal)> {
    let parse =
        |part: &str| part.trim().parse().ok().filter(|price| (Decimal::ZERO..=Decimal::from(100_000)).contains(price));
    let (input, output) = text.split_once('/')?;
    parse(input).zip(parse(output))
}
