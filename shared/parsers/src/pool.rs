//! The parent's side: hands each file to an idle child, and replaces a child that fails.

use std::{io, path::PathBuf, process::Stdio, sync::Mutex, time::Duration};

use bytes::Bytes;
use serde::de::DeserializeOwned;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    sync::Semaphore,
};
use vouch_documents::{Content, Fault, Format, ocr::Picture};

use crate::{
    View,
    child::{MEMORY_VARIABLE, Request},
};

/// After this much traffic a child is replaced, which gives its memory back.
const BYTES_PER_CHILD: usize = 32 << 20;

/// For one file.
#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub megabytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { time: Duration::from_secs(30), megabytes: 1024 }
    }
}

pub struct Parsers {
    program: PathBuf,
    limits: Limits,
    turns: Semaphore,
    /// Each with the bytes that have passed through it.
    idle: Mutex<Vec<(Child, usize)>>,
}

impl Parsers {
    /// For a program whose `main` begins with [`serve_if_asked`](crate::serve_if_asked).
    pub fn of_this_program() -> Self {
        // This path stays the running program while an upgrade replaces its file.
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe().unwrap_or_default()
        };
        Self::new(program, Limits::default())
    }

    pub fn new(program: PathBuf, limits: Limits) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { program, limits, turns: Semaphore::new(cores), idle: Mutex::default() }
    }

    /// The outer error is the machine's, and worth another try. The inner one is the file's.
    pub async fn open(&self, bytes: Bytes) -> io::Result<Result<Content, Fault>> {
        match Format::of(&bytes) {
            Ok(format) if format.is_plain() => Ok(Ok(Content::Plain(bytes))),
            Ok(_) => self.ask(Request::Open(bytes)).await,
            Err(fault) => Ok(Err(fault)),
        }
    }

    /// One page of a PDF or an image, for OCR. Pages count from 0.
    pub async fn picture(&self, bytes: Bytes, page: usize, quarter_turns: u8) -> io::Result<Result<Picture, Fault>> {
        self.ask(Request::Picture { bytes, page, quarter_turns }).await
    }

    pub async fn view(&self, bytes: Bytes, page: usize) -> io::Result<Result<View, Fault>> {
        self.ask(Request::View { bytes, page }).await
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request) -> io::Result<Result<T, Fault>> {
        let _turn = self.turns.acquire().await.map_err(io::Error::other)?;
        let request = postcard::to_allocvec(&request).map_err(io::Error::other)?;
        let (mut child, traffic) = self.take()?;
        let Limits { time, megabytes } = self.limits;
        let cause = match tokio::time::timeout(time, exchange(&mut child, &request)).await {
            Ok(Ok(answer)) => {
                let traffic = traffic + request.len() + answer.len();
                self.idle().extend((traffic < BYTES_PER_CHILD).then_some((child, traffic)));
                return postcard::from_bytes(&answer).map_err(io::Error::other);
            }
            Ok(Err(_)) => {
                format!("the file is damaged, or needs more than the {megabytes} MB of memory that a parser may use")
            }
            Err(_) => format!("the file was not parsed within the limit of {} seconds", time.as_secs_f32()),
        };
        Ok(Err(Fault::new(cause)))
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<(Child, usize)>> {
        self.idle.lock().expect("list updates do not panic")
    }

    fn take(&self) -> io::Result<(Child, usize)> {
        while let Some((mut child, traffic)) = self.idle().pop() {
            if child.try_wait()?.is_none() {
                return Ok((child, traffic));
            }
        }
        let mut command = Command::new(&self.program);
        // Without the parent's keys. In a group of its own, Ctrl-C does not make a good file look damaged.
        command.env_clear().env(MEMORY_VARIABLE, self.limits.megabytes.to_string()).process_group(0);
        // By default mimalloc maps a whole gigabyte at its start, which would count against the limit.
        command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        Ok((command.spawn()?, 0))
    }
}

async fn exchange(child: &mut Child, request: &[u8]) -> io::Result<Vec<u8>> {
    let (input, output) = child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_u32(request.len() as u32).await?;
    input.write_all(request).await?;
    let mut answer = vec![0; output.read_u32().await? as usize];
    output.read_exact(&mut answer).await?;
    Ok(answer)
}
