//! A call that takes too long goes on as a job. The same call again joins it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde_json::json;
use uuid::Uuid;

use super::{Answer, Api};
use crate::actors::Child;
use crate::actors::jobs::{self as workers, JobActor, Message};
use crate::actors::synthesizer::Writing;
use crate::actors::task_manager::Planning;
use crate::code::Hash;
use crate::error::{Error, Result, to_json};
use crate::store::jobs::{self as stored, NewJob};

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
    /// A caller may have its id.
    is_announced: bool,
}

impl Job {
    fn new(id: Uuid, call: Hash, work: &Work) -> Self {
        Self { id, joined_by: Some(call), work: work.clone(), started: Instant::now(), is_announced: false }
    }
}

#[derive(Default)]
pub struct Jobs(Mutex<Vec<Job>>);

impl Jobs {
    /// With `joins_at_once`, a repeat joins the call from its start; otherwise only once it is a job.
    pub(super) async fn run(
        self: &Arc<Self>,
        call: Hash,
        joins_at_once: bool,
        start: impl FnOnce(Uuid) -> Call,
    ) -> Result<Outcome> {
        let (id, work, is_listed) = {
            let mut jobs = self.0.lock();
            jobs.retain(|job| job.started.elapsed() < KEPT_FOR || job.work.peek().is_none());
            match jobs.iter().find(|job| job.joined_by == Some(call)) {
                Some(job) => (job.id, job.work.clone(), true),
                None => {
                    let id = Uuid::new_v4();
                    let work = tokio::spawn(start(id))
                        .map(|joined| joined.unwrap_or_else(|panic| Err(panic.into())))
                        .boxed()
                        .shared();
                    jobs.extend(joins_at_once.then(|| Job::new(id, call, &work)));
                    (id, work, joins_at_once)
                }
            }
        };
        // In a task of its own, so that the call becomes a job even if its caller has given up.
        let jobs = Arc::clone(self);
        let wait = tokio::spawn(async move {
            let result = tokio::time::timeout(PATIENCE, work.clone()).await.ok();
            if result.is_none() {
                jobs.announce(id, (!is_listed).then(|| Job::new(id, call, &work)));
                // Settles the shared result, so that the job can expire.
                tokio::spawn(work);
            }
            result
        });
        let Some(result) = wait.await? else { return Ok(Outcome::Running(id)) };
        self.mark_delivered(id);
        result.map(Outcome::Done)
    }

    fn announce(&self, id: Uuid, unlisted: Option<Job>) {
        let mut jobs = self.0.lock();
        jobs.extend(unlisted);
        jobs.iter_mut().filter(|job| job.id == id).for_each(|job| job.is_announced = true);
    }

    fn mark_delivered(&self, id: Uuid) {
        let mut jobs = self.0.lock();
        jobs.retain(|job| job.id != id || job.is_announced);
        jobs.iter_mut().filter(|job| job.id == id).for_each(|job| job.joined_by = None);
    }
}

impl Api {
    /// What the call would have answered, or that it is still running.
    pub async fn job(&self, id: &str) -> Result<Outcome> {
        let missing = || Error::not_found("No job has that id. It may have expired: repeat the call.");
        let id = Uuid::try_parse(id).map_err(|_| missing())?;
        let in_memory = self.jobs.0.lock().iter().find(|job| job.id == id).map(|job| (job.work.clone(), job.joined_by));
        if let Some((work, call)) = in_memory {
            let Some(result) = work.now_or_never() else { return Ok(Outcome::Running(id)) };
            self.jobs.mark_delivered(id);
            if let Some(call) = call {
                self.mark_stored_job_delivered(call).await;
            }
            return result.map(Outcome::Done);
        }
        // The daemon has restarted since, so the answer is the record of what the job made.
        let (kind, outcome) = self.core.read(move |tx| stored::state(tx, id)).await?.ok_or_else(missing)?;
        let Some(outcome) = outcome else { return Ok(Outcome::Running(id)) };
        self.core.write(move |tx| stored::mark_delivered(tx, id)).await?;
        let data = match kind.as_str() {
            <Planning as workers::Work>::NAME => to_json(self.plan_record(outcome?.to_string()).await?),
            <Writing as workers::Work>::NAME => to_json(self.current_guide(outcome?).await?),
            _ => to_json(super::changes::ChangeRecord::from(self.change(outcome?.to_string()).await?)),
        };
        Ok(Outcome::Done(Answer { text: String::new(), data }))
    }

    /// Stores a job, or joins the one that this call already has, and waits for the id of what it makes.
    pub(super) async fn run_job<W: workers::Work>(&self, task: Option<Uuid>, input: W::Input) -> Result<Uuid> {
        let ((id, call), mut ended) = (self.call, self.core.job_ended.subscribe());
        let job = self
            .core
            .write(move |tx| stored::submit(tx, NewJob { id, kind: W::NAME, call: Some(call), task, input }))
            .await?;
        JobActor::<W>::tell(Message::Look);
        loop {
            match self.core.read(move |tx| stored::state(tx, job)).await? {
                Some((_, Some(outcome))) => return outcome,
                Some(_) => drop(ended.changed().await),
                None => return Err(Error::not_found("The task has been deleted meanwhile.")),
            }
        }
    }

    /// If this fails, a repeat gets the same result once more, which does no harm.
    pub(super) async fn mark_stored_job_delivered(&self, call: Hash) {
        if let Ok(Some(job)) = self.core.read(move |tx| stored::ended_for_call(tx, &call)).await {
            let _ = self.core.write(move |tx| stored::mark_delivered(tx, job)).await;
        }
    }
}
