use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_analyses::spend::{self, Spend, SpendRequest};

use crate::{Api, Problem, caller::Anyone, extract::Params};

/// Keeps the answer within what the gateway passes.
const MOST_ROWS: usize = 500;

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(get_spend))
}

/// An empty value counts as none.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SpendParams {
    supplier: Option<String>,
    product_group: Option<String>,
    /// Such as `2026-Q1`, `2026-03`, `last-quarter` or `2026-01..2026-06`.
    period: Option<String>,
    /// Also gives the totals in this currency, as far as rates are remembered.
    currency: Option<String>,
    /// A remembered scope.
    scope: Option<String>,
}

/// Add up spend and overcharge, without a job
///
/// Each list has its first 500 rows. A `supplier_spend_analysis` has them all, and no time limit.
#[utoipa::path(get, path = "/spend", params(SpendParams), responses((status = 200, description = "The sums", body = Spend)))]
async fn get_spend(caller: Anyone, Params(params): Params<SpendParams>) -> Result<Json<Spend>, Problem> {
    let named = [params.supplier, params.product_group, params.period, params.currency, params.scope];
    let [supplier, product_group, period, currency, scope] = named.map(|text| text.filter(|text| !text.is_empty()));
    let request = SpendRequest { supplier, product_group, period, currency, scope, ..SpendRequest::default() };
    let (mut spend, _) = spend::sum(&caller.store, &request, Default::default()).await?;
    let spending = &mut spend.spending;
    let lists = [
        ("suppliers", &mut spending.suppliers),
        ("products", &mut spending.products),
        ("product groups", &mut spending.product_groups),
        ("months", &mut spending.periods),
    ];
    for (name, rows) in lists.into_iter().filter(|(_, rows)| rows.len() > MOST_ROWS) {
        spend.warnings.push(format!("only {MOST_ROWS} of {} {name} are listed", rows.len()));
        rows.truncate(MOST_ROWS);
    }
    Ok(Json(spend))
}
