//! What Configure makes of a provider's settings, and every later call works with.

use std::collections::HashSet;
use std::sync::Arc;

use pulumi_provider::{Context, Map, Result, Urn};
use tokio::sync::OnceCell;

use super::notes::Notes;
use super::older_gaps::OlderGaps;
use super::older_secrets::OlderSecrets;
use super::release_marks::ReleaseMarks;
use super::seen_secrets::SeenSecrets;
use crate::backend::{Backend, Connection, OpenApi, Running, Scopes, environment};
use crate::helm;
use crate::plan::destination::Destination;
use crate::plan::whereabouts::{CLUSTER_MARK, Mark};
use crate::settings::Settings;

pub(crate) struct Session {
    pub settings: Arc<Settings>,
    /// For questions to the cluster.
    pub(super) connection: Arc<Connection>,
    /// For writes.
    pub(super) backend: Backend,
    pub(super) scopes: Scopes,
    pub(super) openapi: OpenApi,
    pub(super) secrets: SeenSecrets,
    pub(super) older_gaps: OlderGaps,
    pub(super) older_secrets: OlderSecrets,
    pub(super) helm: Arc<helm::Setup>,
    /// The keys of the hook steps in the stack's state, once a Chart has needed one.
    pub(super) hook_keys: OnceCell<Option<Vec<String>>>,
    pub(super) notes: Notes,
    /// The resources in the stack's state, once a component has needed to know them.
    pub(super) stored_urns: OnceCell<HashSet<Urn>>,
}

impl Session {
    /// Reads the settings and the kubeconfig. It dials nothing.
    pub fn configure(cx: &Context, arguments: &Map) -> Result<Self> {
        let settings = Arc::new(Settings::new(arguments, environment(cx)));
        for warning in settings.validate()? {
            cx.warning(warning);
        }
        let connection = Arc::new(Connection::new(settings.clone())?);
        let helm = Arc::new(helm::Setup::new(settings.clone()));
        Ok(Self {
            backend: Backend::choose(&settings, connection.clone()),
            scopes: Scopes::new(connection.clone()),
            openapi: OpenApi::new(connection.clone()),
            secrets: SeenSecrets::new(
                ReleaseMarks::new(connection.clone(), helm.clone()),
                connection.saved.clone(),
                settings.clone(),
            ),
            older_gaps: OlderGaps::default(),
            older_secrets: OlderSecrets::default(),
            helm,
            hook_keys: OnceCell::new(),
            notes: Notes::default(),
            stored_urns: OnceCell::new(),
            connection,
            settings,
        })
    }

    /// Ends a call that writes nothing, and that may have done without the cluster.
    pub fn unless_login_stalled<T>(&self, outcome: Result<T>) -> Result<T> {
        self.backend.fail_if_login_stalled()?;
        outcome
    }

    /// Takes the mark of its cluster out of a resource's outputs. No other cluster is used after.
    pub fn take_mark(&self, outputs: &mut Map) -> Option<Mark> {
        let stored = outputs.remove(CLUSTER_MARK);
        let mark = stored.and_then(|it| Mark::parse(it.as_str()?));
        let whereabouts = &self.connection.whereabouts;
        match &mark {
            _ if !self.destination().can_be_read => {}
            Some(mark) => whereabouts.expect(mark.clone(), outputs),
            None => whereabouts.expect_unmarked(outputs),
        }
        mark
    }

    /// Notes that the state has this session's provider, and so may have resources of it.
    pub fn note_deployed(&self, provider: Urn) {
        self.connection
            .whereabouts
            .provider
            .get_or_init(|| provider);
    }

    /// Comes before a refresh or a write. It may find that the cluster is not the stack's.
    pub async fn look_for_stack(&self, cx: &Context) {
        if self.destination().can_be_read {
            Box::pin(self.connection.look_for_stack(cx.urn())).await;
        }
    }

    /// The mark to store after a read or a write.
    pub async fn next_mark(&self, stored: Option<Mark>) -> Option<Mark> {
        if !self.destination().can_be_read {
            return stored;
        }
        Box::pin(self.connection.next_mark(stored)).await
    }

    /// Ends a call of a preview. It takes another cluster for one that is away, and does without.
    pub async fn unless_other_cluster<T>(&self, outcome: Result<T>) -> Result<T> {
        Box::pin(self.connection.fail_if_other_cluster()).await?;
        outcome
    }

    /// Counts a call after which the program may declare more resources.
    pub fn declaring(&self) -> Running<'_> {
        self.connection.declaring.begin()
    }

    /// Counts a call by which the run may learn what a Release keeps.
    pub fn revealing(&self) -> Running<'_> {
        self.connection.keepers.revealing.begin()
    }

    pub fn destination(&self) -> Destination {
        self.backend.destination()
    }
}
