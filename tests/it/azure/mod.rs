//! The Azure DevOps tools, against a fake on-premises server.

mod failures;
mod lookups;
mod runs;
mod service;
mod transport;

use crate::support::{Fake, KEYWORDS_ONLY, Received, Reply, World};
use service::{COLLECTION, TOKEN};

struct Setup {
    world: World,
    fake: Fake,
}

impl Setup {
    fn new() -> Self {
        Self::with(|_| None)
    }

    /// `special` answers first; what it leaves goes to the ordinary service.
    fn with(special: impl Fn(&Received) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let fake = Fake::start(move |request| special(request).unwrap_or_else(|| service::answer(request)));
        let mut world = World::new("");
        world.env.push(("AZURE_DEVOPS_PAT".into(), TOKEN.into()));
        let setup = Self { world, fake };
        setup.configure("project = \"Web Shop\"");
        setup
    }

    fn configure(&self, settings: &str) {
        let url = &self.fake.url;
        self.world.configure(&format!("{KEYWORDS_ONLY}[azure_devops]\nbase_url = \"{url}{COLLECTION}\"\n{settings}\n"));
    }

    fn requests(&self, method: &str, path_end: &str) -> Vec<Received> {
        self.fake.received().into_iter().filter(|request| is(request, method, path_end)).collect()
    }

    fn runs_sent(&self) -> Vec<Received> {
        self.requests("POST", "/runs")
    }
}

fn is(request: &Received, method: &str, path_end: &str) -> bool {
    request.method == method && request.path.split('?').next().unwrap().ends_with(path_end)
}
