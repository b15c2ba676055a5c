/// Below this much input, a switch of threads costs more than the work holds up its neighbours.
const BRIEF_BYTES: usize = 64 * 1024;

/// Runs CPU work on `input_bytes` of input, without stalling the threads that answer requests.
pub async fn compute<T: Send + 'static>(input_bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if input_bytes <= BRIEF_BYTES {
        return work();
    }
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The process is shutting down, which must not look like a failed step.
        Err(Err(_)) => std::future::pending().await,
    }
}
