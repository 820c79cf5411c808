//! What one call about a resource learns, and a later call of the same run needs.

use std::collections::HashMap;

use parking_lot::Mutex;
use pulumi_provider::Urn;

use crate::helm::hooks::Work;
use crate::plan::diff::FromCheck;

#[derive(Default)]
pub(super) struct Notes(Mutex<HashMap<Urn, Note>>);

#[derive(Default)]
struct Note {
    /// Set by Check, which a refresh does not call.
    from_check: Option<FromCheck>,
    /// Whether any Check was given stored inputs. The Check of a replacement is given none.
    has_state: bool,
    /// Whether it was read by its id alone, as for an import or a `.get()`.
    was_read_by_id: bool,
    /// The warning for an import. Only an import goes on to Check, so that is where it is given.
    import_warning: Option<String>,
    /// What Check took out of the inputs of a hook step.
    hook_work: Option<Work>,
}

impl Notes {
    pub fn record_check(&self, urn: &Urn, from_check: FromCheck, has_state: bool) {
        let mut notes = self.0.lock();
        let note = notes.entry(urn.clone()).or_default();
        note.from_check = Some(from_check);
        note.has_state |= has_state;
    }

    pub fn record_read_by_id(&self, urn: &Urn, import_warning: Option<String>) {
        let mut notes = self.0.lock();
        let note = notes.entry(urn.clone()).or_default();
        note.was_read_by_id = true;
        note.import_warning = import_warning;
    }

    /// `None` unless the program declares the resource in this run.
    pub fn of_check(&self, urn: &Urn) -> Option<FromCheck> {
        self.0.lock().get(urn)?.from_check.clone()
    }

    /// Whether the stack already holds the resource, so that a create is a replacement.
    pub fn has_state(&self, urn: &Urn) -> bool {
        self.0.lock().get(urn).is_some_and(|note| note.has_state)
    }

    pub fn was_read_by_id(&self, urn: &Urn) -> bool {
        self.0
            .lock()
            .get(urn)
            .is_some_and(|note| note.was_read_by_id)
    }

    pub fn record_hook_work(&self, urn: &Urn, work: Work) {
        self.0.lock().entry(urn.clone()).or_default().hook_work = Some(work);
    }

    /// `None` unless the resource is a hook step.
    pub fn take_hook_work(&self, urn: &Urn) -> Option<Work> {
        self.0.lock().get_mut(urn)?.hook_work.take()
    }

    pub fn take_import_warning(&self, urn: &Urn) -> Option<String> {
        self.0.lock().get_mut(urn)?.import_warning.take()
    }
}
