//! Starts the actors and restarts any that fails, with back-off. It holds no work of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, RpcReplyPort, SpawnErr, SupervisionEvent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::aggregator::Aggregator;
use super::batch_runner::BatchRunner;
use super::dependency_documenter::DependencyDocumenter;
use super::implementer::Implementer;
use super::indexer::Indexer;
use super::synthesizer::Synthesizer;
use super::task_manager::TaskManager;
use super::watcher::Watcher;
use super::{Child, Core};
use crate::clients::http::back_off;

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(60);
/// An actor that lasted this long starts its back-off afresh.
const HEALTHY_PERIOD: Duration = Duration::from_secs(60);
/// After this many failures in a row, restarting the actor alone is evidently not helping.
const HOPELESS_STREAK: u32 = 6;
/// How long such an actor must stay up to count as working.
const PROBATION: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

type Spawn = fn(Arc<Core>, ActorCell) -> BoxFuture<'static, Result<(), SpawnErr>>;

/// In starting order. The watcher is first, so that the first scan places watches.
const CHILDREN: &[(&str, Spawn)] = &[
    child::<Watcher>(),
    child::<Indexer>(),
    child::<BatchRunner>(),
    child::<DependencyDocumenter>(),
    child::<TaskManager>(),
    child::<Synthesizer>(),
    child::<Implementer>(),
    child::<Aggregator>(),
];

const fn child<A: Child>() -> (&'static str, Spawn) {
    (A::NAME, |core, supervisor| {
        async { Actor::spawn_linked(Some(A::NAME.to_owned()), A::default(), core, supervisor).await.map(drop) }.boxed()
    })
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub name: String,
    /// `running` or `restarting`.
    pub state: String,
    pub restarts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_failure: Option<String>,
}

pub enum Message {
    Restart(usize),
    IsHealthy(RpcReplyPort<bool>),
}

/// Whether the supervisor answers, and no child keeps failing.
pub async fn is_healthy(supervisor: &ActorRef<Message>) -> bool {
    supervisor.call(Message::IsHealthy, Some(ANSWER_TIMEOUT)).await.is_ok_and(|answer| answer.unwrap_or(false))
}

pub struct Supervisor;

pub struct State {
    core: Arc<Core>,
    /// For each child: when it started, and how often in a row it has failed.
    streaks: Vec<(Instant, u32)>,
}

impl Actor for Supervisor {
    type Msg = Message;
    type State = State;
    type Arguments = Arc<Core>;

    async fn pre_start(&self, myself: ActorRef<Message>, core: Arc<Core>) -> Result<State, ActorProcessingErr> {
        let health = |(name, _): &(&str, _)| Health {
            name: (*name).to_owned(),
            state: String::new(),
            restarts: 0,
            last_failure: None,
        };
        *core.health.lock() = CHILDREN.iter().map(health).collect();
        let mut state = State { core, streaks: vec![(Instant::now(), 0); CHILDREN.len()] };
        for child in 0..CHILDREN.len() {
            state.start(&myself, child).await;
        }
        Ok(state)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Restart(child) => {
                state.core.health.lock()[child].restarts += 1;
                state.start(&myself, child).await;
            }
            Message::IsHealthy(reply) => drop(reply.send(!state.has_hopeless_child())),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let (actor, cause) = match event {
            SupervisionEvent::ActorFailed(actor, error) => (actor, error.to_string()),
            SupervisionEvent::ActorTerminated(actor, _, reason) => {
                (actor, reason.unwrap_or_else(|| "it stopped".to_owned()))
            }
            _ => return Ok(()),
        };
        if let Some(child) = CHILDREN.iter().position(|(name, _)| actor.get_name().as_deref() == Some(name)) {
            state.schedule_restart(&myself, child, cause);
        }
        Ok(())
    }

    async fn post_stop(&self, myself: ActorRef<Message>, _: &mut State) -> Result<(), ActorProcessingErr> {
        myself.stop_children_and_wait(None, Some(STOP_TIMEOUT)).await;
        Ok(())
    }
}

impl State {
    fn has_hopeless_child(&self) -> bool {
        self.core.health.lock().iter().zip(&self.streaks).any(|(health, (started, failures))| {
            *failures >= HOPELESS_STREAK && (health.state != "running" || started.elapsed() < PROBATION)
        })
    }

    async fn start(&mut self, myself: &ActorRef<Message>, child: usize) {
        self.streaks[child].0 = Instant::now();
        match CHILDREN[child].1(Arc::clone(&self.core), myself.get_cell()).await {
            Ok(()) => "running".clone_into(&mut self.core.health.lock()[child].state),
            Err(error) => self.schedule_restart(myself, child, error.to_string()),
        }
    }

    fn schedule_restart(&mut self, myself: &ActorRef<Message>, child: usize, cause: String) {
        let (started, failures) = &mut self.streaks[child];
        *failures = if started.elapsed() > HEALTHY_PERIOD { 1 } else { *failures + 1 };
        let delay = back_off(*failures, FIRST_DELAY, LONGEST_DELAY);
        tracing::error!(actor = CHILDREN[child].0, cause, ?delay, "an actor failed and will be restarted");
        let health = &mut self.core.health.lock()[child];
        (health.state, health.last_failure) = ("restarting".to_owned(), Some(cause));
        myself.send_after(delay, move || Message::Restart(child));
    }
}
