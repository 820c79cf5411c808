//! Waiting as Pulumi's user sees it: annotations and settings in, status lines and reasons out.
//!
//! The rules themselves are in [`kube_engine::ready`].

mod annotations;
mod logs;
mod options;
mod report;

use std::time::Duration;

use futures_util::future::join_all;
use kube_engine::ready::{
    Deletion, Ending, Goal, Limits, Progress, Rule, State, Verdict, Wait, assess, supervise,
};
use kube_engine::{Cluster, Resource};
use kube_types::Object;
use pulumi_provider::Context;
use serde_json::Value;
use tokio::sync::mpsc;

pub use annotations::{REPLACE_UNREADY_PATH, check, replaces_unready};
pub use options::Options;
use report::Activity;

/// What every wait needs.
#[derive(Clone, Copy)]
pub struct Waiter<'a> {
    /// The call that waits.
    pub cx: &'a Context,
    /// Where the object is.
    pub cluster: &'a Cluster,
    /// The stack's settings.
    pub options: &'a Options,
}

/// How a wait for readiness ended. Either way the object exists, and belongs in state.
pub struct Outcome {
    /// The last copy seen.
    pub object: Value,
    /// Why it is not ready, fit to be stored unencrypted.
    pub failure: Option<String>,
}

impl Outcome {
    pub fn success(object: Value) -> Self {
        Self {
            object,
            failure: None,
        }
    }
}

impl Waiter<'_> {
    /// Waits until a written object is ready. `timeout` is the request's.
    pub async fn ready(
        self,
        resource: &Resource,
        declared: &Value,
        written: Value,
        timeout: Option<Duration>,
    ) -> Outcome {
        let rule = match self.rule(resource, declared, &written).await {
            Ok(Some(rule)) => rule,
            Ok(None) => return Outcome::success(written),
            Err(reason) => {
                return Outcome {
                    object: written,
                    failure: Some(reason),
                };
            }
        };
        let total = annotations::limit(timeout, declared, annotations::usual_limit(&written));
        let limits = Limits {
            total,
            grace: annotations::grace(declared).or(self.options.grace),
        };
        let mut wait = Wait::new(
            self.cluster,
            resource,
            Goal::new(rule, declared, total),
            written,
        );
        let log_lines = annotations::log_lines(declared).unwrap_or(self.options.log_lines);
        let failure = Box::pin(self.follow(&mut wait, limits, log_lines)).await;
        Outcome {
            object: wait.object().clone(),
            failure,
        }
    }

    async fn rule(
        self,
        resource: &Resource,
        declared: &Value,
        written: &Value,
    ) -> Result<Option<Rule>, String> {
        if annotations::skips_wait(declared) {
            return Ok(None);
        }
        if let Some(rule) = annotations::wait_for(written)? {
            return Ok(Some(rule));
        }
        let rule = self
            .options
            .rules
            .find(written)
            .or_else(|| Rule::built_in(written));
        if rule.is_none() && written.is("", "ServiceAccount") {
            // A server that hides its version counts as 1.14.
            let is_old = self
                .cluster
                .version()
                .await
                .is_ok_and(|version| (15..24).contains(&version.minor));
            return Ok(is_old.then(Rule::legacy_service_account));
        }
        Ok(rule.or_else(|| self.options.all.then(|| Rule::generic(resource))))
    }

    async fn follow(self, wait: &mut Wait, limits: Limits, log_lines: usize) -> Option<String> {
        let mut status = report::Status::new(self.cx);
        let mut tails = logs::Tails::new(self.cx, self.cluster, log_lines);
        let (crashes, crashed) = mpsc::unbounded_channel();
        let supervision = supervise(wait, limits, |verdict| {
            status.show(verdict);
            verdict
                .problems
                .iter()
                .filter_map(|problem| problem.crash.clone())
                .for_each(|it| drop(crashes.send(it)));
        });
        let ending = tokio::select! {
            biased;
            ending = supervision => Some(ending),
            () = self.cx.cancelled() => None,
            never = tails.show_as_they_come(crashed) => match never {},
        };
        let mut verdict = status.finish();
        match ending {
            Some(Ending::Ready) => {
                report::warn_about(self.cx, wait.object(), &verdict);
                return None;
            }
            Some(_) => {
                verdict = fuller(verdict, wait.explain().await);
                tails.show_all(&verdict).await;
            }
            None => {}
        }
        Some(report::reason(
            self.cx,
            Activity::Readiness,
            wait.object(),
            ending,
            limits,
            &verdict,
        ))
    }

    /// Waits until an object is gone, or says why it is not. `reply` is what the DELETE returned.
    pub async fn gone(
        self,
        resource: &Resource,
        declared: &Value,
        reply: Value,
        timeout: Option<Duration>,
    ) -> Option<String> {
        if Deletion::is_over(&reply) || annotations::skips_deletion_wait(declared, &reply) {
            return None;
        }
        let limits = Limits {
            total: annotations::limit(timeout, declared, annotations::USUAL_LIMIT),
            grace: None,
        };
        let mut deletion = Deletion::new(self.cluster, resource, reply);
        let mut status = report::Status::new(self.cx);
        let ending = tokio::select! {
            biased;
            ending = supervise(&mut deletion, limits, |verdict| status.show(verdict)) => Some(ending),
            () = self.cx.cancelled() => None,
        };
        let verdict = match (ending, status.finish()) {
            (None, _) => deletion.verdict(),
            (Some(Ending::Ready), verdict) => verdict,
            (Some(_), _) => Box::pin(deletion.explain()).await,
        };
        if verdict.state == State::Ready {
            return None;
        }
        Some(report::reason(
            self.cx,
            Activity::Deletion,
            deletion.object(),
            ending,
            limits,
            &verdict,
        ))
    }

    /// Why a live object is unhealthy, for a refresh. Most kinds have no such notion, and cost no request.
    pub async fn health(self, declared: &Value, live: &Value) -> Option<String> {
        let has_own_rule = live
            .annotation(annotations::WAIT_FOR)
            .is_some_and(|it| !it.is_empty())
            || self.options.rules.find(live).is_some();
        if annotations::skips_wait(declared) || has_own_rule {
            return None;
        }
        let verdict = self.unready(Rule::health(live)?, declared, live).await?;
        Some(report::unhealthy(self.cx, live, &verdict))
    }

    /// Whether the Job that `stored` names has yet to complete. Doubt means no.
    pub async fn is_unready_job(self, stored: &Value) -> bool {
        let jobs = Resource::new("batch/v1", "Job", "jobs", true);
        let Ok(Some(live)) = self
            .cluster
            .get(&jobs, Some(stored.namespace()), stored.name())
            .optional()
            .await
        else {
            return false;
        };
        let Some(rule) = Rule::health(&live) else {
            return false;
        };
        // What matters is whether the Job as it was declared last time has done its work.
        self.unready(rule, &live, &live).await.is_some()
    }

    /// Why objects that something else waited for, such as Helm, are not ready: one text for each that is not.
    ///
    /// Only `apiVersion`, `kind`, name and namespace are read from `objects`. The logs of crashed containers are shown.
    pub async fn explain(self, objects: &[Value], default_namespace: &str) -> Vec<String> {
        let look = async |object: &Value| {
            let rule = Rule::built_in(object)?;
            let resource = self
                .cluster
                .resource(object.api_version(), object.kind())
                .await
                .ok()??;
            let namespace = Some(object.namespace())
                .filter(|it| !it.is_empty())
                .unwrap_or(default_namespace);
            let live = self
                .cluster
                .get(&resource, Some(namespace), object.name())
                .optional()
                .await
                .ok()??;
            Some((self.unready(rule, &live, &live).await?, live))
        };
        let mut tails = logs::Tails::new(self.cx, self.cluster, self.options.log_lines);
        let mut texts = Vec::new();
        for (verdict, live) in join_all(objects.iter().map(look))
            .await
            .into_iter()
            .flatten()
        {
            tails.show_all(&verdict).await;
            texts.push(report::unhealthy(self.cx, &live, &verdict));
        }
        texts
    }

    async fn unready(self, rule: Rule, declared: &Value, live: &Value) -> Option<Verdict> {
        let goal = Goal::new(rule, declared, annotations::USUAL_LIMIT);
        Some(Box::pin(assess(self.cluster, &goal, live)).await)
            .filter(|verdict| verdict.state != State::Ready)
    }
}

/// The later, more detailed verdict, unless things have moved on and it no longer accounts for the ending.
fn fuller(at_the_end: Verdict, later: Verdict) -> Verdict {
    if later.state == at_the_end.state {
        later
    } else {
        at_the_end
    }
}
