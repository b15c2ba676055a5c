//! A job's transitions, as a list or as server-sent events.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::stream;
use serde::Serialize;
use tokio::time::{Duration, Instant};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use vouch_core::JobId;
use vouch_jobs::{
    ServiceError,
    job::{self, Event},
    status,
    store::{Store, to_json},
};

use crate::{
    Api, Problem,
    caller::Anyone,
    extract::{Id, Paging, Params, text},
};

/// Proxies close a stream that stays silent.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub(crate) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new().routes(routes!(list_events))
}

#[derive(Serialize, ToSchema)]
struct EventList {
    events: Vec<Event>,
    next_cursor: Option<String>,
}

/// Follow a job's transitions
///
/// A stream, unless `Accept` is `application/json`. It ends with the job, or after a while: resume it with
/// `Last-Event-ID`.
#[utoipa::path(get, path = "/analyses/{id}/events",
    params(("id" = String, Path), Paging, ("Last-Event-ID" = Option<u32>, Header)),
    responses((status = 200, description = "The events",
                  content((EventList = "application/json"), (String = "text/event-stream"))),
              (status = 204, description = "The job has ended, and `Last-Event-ID` was its last event")))]
async fn list_events(
    caller: Anyone,
    State(api): State<Api>,
    Id(id): Id<JobId>,
    Params(paging): Params<Paging>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let accepts = |media_type| text(&headers, "accept").is_some_and(|accept| accept.contains(media_type));
    if accepts("application/json") && !accepts("text/event-stream") {
        let page = status::events(&caller.store, &id, &paging.into()).await?;
        return Ok(Json(EventList { events: page.entries, next_cursor: page.next_cursor }).into_response());
    }

    let seen = text(&headers, "last-event-id").map_or(Ok(0), str::parse);
    let seen = seen.map_err(|_| Problem::bad_request("Last-Event-ID must be the id of an event"))?;
    let job = job::load(&caller.store, &id).await?;
    if job.state.has_ended() && job.last_event <= seen {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let follower = Follower { store: caller.store, id, seen, closes_at: Instant::now() + api.longest_wait };
    let headers = [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(stream::try_unfold(follower, Follower::next))).into_response())
}

struct Follower {
    store: Store,
    id: JobId,
    seen: u32,
    closes_at: Instant,
}

impl Follower {
    async fn next(mut self) -> Result<Option<(String, Self)>, ServiceError> {
        let left = self.closes_at.saturating_duration_since(Instant::now());
        let has_news = |job: &job::Job| job.last_event > self.seen || job.state.has_ended();
        let job = status::wait(&self.store, &self.id, left.min(HEARTBEAT), has_news).await?;
        if job.last_event <= self.seen {
            return Ok((!job.state.has_ended() && !left.is_zero()).then(|| (":\n\n".to_owned(), self)));
        }
        let mut frames = String::new();
        for event in job::events(&self.store, &self.id, self.seen).await? {
            frames += &format!("id: {}\ndata: {}\n\n", event.id, to_json(&event));
            self.seen = event.id;
        }
        Ok(Some((frames, self)))
    }
}
