//! A call that takes too long goes on as a job. The same call again joins it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde_json::json;
use uuid::Uuid;

use super::{Answer, Api};
use crate::code::Hash;
use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(20);
const KEPT_FOR: Duration = Duration::from_secs(3600);

type Call = BoxFuture<'static, Result<Answer>>;
type Work = Shared<Call>;

pub enum Outcome {
    Done(Answer),
    Running(Uuid),
}

impl Outcome {
    pub fn into_answer(self) -> Answer {
        match self {
            Self::Done(answer) => answer,
            Self::Running(job) => Answer {
                text: format!(
                    "Still running as job {job}. Repeat this same call to get its result; nothing starts twice."
                ),
                data: json!({"state": "running", "job": job}),
            },
        }
    }
}

struct Job {
    id: Uuid,
    /// A digest of the call, until its result has been delivered.
    joined_by: Option<Hash>,
    work: Work,
    started: Instant,
}

#[derive(Default)]
pub struct Jobs(Mutex<Vec<Job>>);

impl Jobs {
    pub(super) async fn run(self: &Arc<Self>, call: Hash, start: impl FnOnce() -> Call) -> Result<Outcome> {
        let known = self.0.lock().iter().find(|job| job.joined_by == Some(call)).map(|job| (job.id, job.work.clone()));
        let (id, result) = match known {
            Some((id, work)) => (id, tokio::time::timeout(PATIENCE, work).await.ok()),
            // In a task of its own, so that the call becomes a job even if its caller has given up.
            None => tokio::spawn(Arc::clone(self).begin(call, start())).await?,
        };
        let Some(result) = result else { return Ok(Outcome::Running(id)) };
        self.mark_delivered(id);
        result.map(Outcome::Done)
    }

    /// The result if it comes in time; otherwise there is a job with the returned id.
    async fn begin(self: Arc<Self>, call: Hash, work: Call) -> (Uuid, Option<Result<Answer>>) {
        let id = Uuid::new_v4();
        let work = tokio::spawn(work).map(|joined| joined.unwrap_or_else(|panic| Err(panic.into()))).boxed().shared();
        let result = tokio::time::timeout(PATIENCE, work.clone()).await.ok();
        if result.is_none() {
            let mut jobs = self.0.lock();
            jobs.retain(|job| job.started.elapsed() < KEPT_FOR);
            jobs.push(Job { id, joined_by: Some(call), work, started: Instant::now() });
        }
        (id, result)
    }

    fn mark_delivered(&self, id: Uuid) {
        self.0.lock().iter_mut().filter(|job| job.id == id).for_each(|job| job.joined_by = None);
    }
}

impl Api {
    /// What the call would have answered, or that it is still running.
    pub fn job(&self, id: &str) -> Result<Outcome> {
        let found = self
            .jobs
            .0
            .lock()
            .iter()
            .find(|job| Uuid::try_parse(id) == Ok(job.id))
            .map(|job| (job.id, job.work.clone()));
        let (id, work) = found.ok_or_else(|| {
            Error::not_found("No job has that id. Jobs last an hour, and not across a restart: repeat the call.")
        })?;
        let Some(result) = work.now_or_never() else { return Ok(Outcome::Running(id)) };
        self.jobs.mark_delivered(id);
        result.map(Outcome::Done)
    }
}
