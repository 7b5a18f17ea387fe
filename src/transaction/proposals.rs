//! The changes that wait for the user's approval, and what became of earlier ones.
//!
//! A call that touches what `org-mcp-confirm` covers is worked out in full, kept here, and then
//! fails like any other, so that it leaves no trace. Nothing waits for the user. Proposals are only
//! in memory, and end with Emacs.

use std::cell::RefCell;
use std::rc::Rc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::Transaction;
use super::commit;
use super::outcome::Outcome;
use super::shown::ShownFile;
use crate::error::{Code, Error, Result, ensure_at_most, invalid};
use crate::text;
use crate::workspace::Workspace;

const MOST_WAITING: usize = 50;
/// How many of the proposals that the user has dealt with are remembered.
const MOST_SETTLED: usize = 50;
const DIFF_MEGABYTES: usize = 2;

/// A tool's name and its checked arguments.
pub type Call = (&'static str, Value);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Pending,
    Accepted,
    Rejected,
    /// The user accepted it, but by then the call would have done something else.
    Stale,
}

#[derive(Clone)]
pub struct Proposal {
    pub id: String,
    pub time: Timestamp,
    pub call: Rc<Call>,
    pub files: Rc<[ShownFile]>,
    pub fate: Fate,
    /// The journal's ID of the change that it became.
    pub change: Option<String>,
}

thread_local! {
    /// Those that are settled, in the order in which they were, are before those that are pending.
    static PROPOSALS: RefCell<Vec<Proposal>> = const { RefCell::new(Vec::new()) };
}

/// The settled proposals, and then the pending ones, each oldest first.
pub fn all() -> Vec<Proposal> {
    PROPOSALS.with_borrow(Vec::clone)
}

pub fn pending() -> Vec<Proposal> {
    all().into_iter().filter(|proposal| proposal.fate == Fate::Pending).collect()
}

/// Runs a client's `call` by way of `write`, as [`commit::run`] does, unless it needs approval.
pub fn run<T>(
    workspace: &Workspace,
    call: &Call,
    dry_run: bool,
    write: impl FnOnce(&mut Transaction) -> Result<T>,
) -> Result<(T, Outcome)> {
    commit::run(workspace, call.0, dry_run, |transaction| {
        let value = write(transaction)?;
        transaction.end_call();
        match transaction.change_to_approve()? {
            Some(files) => Err(propose(workspace, call, files)?),
            None => Ok(value),
        }
    })
}

impl Transaction<'_> {
    /// The whole change, if any part of it needs approval and nothing else refuses it.
    fn change_to_approve(&self) -> Result<Option<Vec<ShownFile>>> {
        let rules = self.allowed.rules(&self.context.confirm).checked("org-mcp-confirm")?;
        if self.dry_run || (rules.is_empty() && !self.context.confirm_all) {
            return Ok(None);
        }
        let changed = self.changed_drafts();
        let is_covered =
            self.context.confirm_all || self.first_touched(&rules, &changed)?.is_some();
        if !is_covered || (changed.is_empty() && self.moves().is_empty()) {
            return Ok(None);
        }
        self.verify(&changed)?;
        let mut files = Vec::from_iter(self.shown_files().into_iter().map(|(file, _)| file));
        for file in &mut files {
            if let (Some(old), Some(new)) = (&file.old, &file.new) {
                file.lifts_rule = rules.names(old) && !rules.names(new);
            }
        }
        Ok(Some(files))
    }
}

/// Keeps the change to `files` for the user, and gives the error that tells the client so.
fn propose(workspace: &Workspace, call: &Call, files: Vec<ShownFile>) -> Result<Error> {
    let pending = pending();
    // A client that repeats its call gets the same proposal.
    let id =
        match pending.iter().find(|other| *other.call == *call && is_same(&other.files, &files)) {
            Some(same) => same.id.clone(),
            None => add(workspace, call, &files, pending.len() + 1)?,
        };
    let allowed = &workspace.allowed;
    // An archive that is not allowed may be among the files. One that only moves has no hunks.
    let readable = files.iter().filter(|file| {
        allowed.admits(file.path()) || (file.hunks.is_empty() && allowed.covers(file.path()))
    });
    Ok(Code::AwaitingApproval
        .error("Nothing has changed yet: this change waits for the user's approval")
        .suggest([
            "Tell the user to look at it with M-x org-mcp-review in Emacs",
            "Do not repeat the call. org-context tells what became of the proposal",
        ])
        .detail("proposal", id)
        .detail("diff", String::from_iter(readable.map(ShownFile::diff))))
}

fn is_same(one: &[ShownFile], other: &[ShownFile]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.is_like(other))
}

/// Adds a proposal, after which `count` are pending, and gives its ID.
fn add(workspace: &Workspace, call: &Call, files: &[ShownFile], count: usize) -> Result<String> {
    ensure_at_most(count, "The user may have", MOST_WAITING, "proposals waiting").map_err(
        |error| error.suggest(["Ask the user to go through them with M-x org-mcp-review"]),
    )?;
    let bytes: usize = files.iter().map(|file| file.hunks.len()).sum();
    ensure_at_most(
        bytes.div_ceil(1 << 20),
        "The diff of a proposal may have",
        DIFF_MEGABYTES,
        "MB",
    )
    .map_err(|error| error.suggest(["Make it in several smaller calls"]))?;
    let time = Timestamp::now();
    let id = format!("p{}", text::short_hash(&format!("{time} {count}")));
    let (call, fate) = (Rc::new(call.clone()), Fate::Pending);
    let paths = Vec::from_iter(files.iter().map(ShownFile::path));
    workspace.editor.announce_proposal(count, call.0, &paths)?;
    let proposal = Proposal { id: id.clone(), time, call, files: files.into(), fate, change: None };
    PROPOSALS.with_borrow_mut(|all| all.push(proposal));
    Ok(id)
}

fn pending_with_id(id: &str) -> Result<Proposal> {
    let found = pending().into_iter().find(|proposal| proposal.id == id);
    found.ok_or_else(|| invalid(format!("No proposal {id} is waiting")))
}

fn settle(proposal: Proposal, fate: Fate, change: Option<String>) {
    PROPOSALS.with_borrow_mut(|all| {
        all.retain(|other| other.id != proposal.id);
        let settled = all.partition_point(|other| other.fate != Fate::Pending);
        all.insert(settled, Proposal { fate, change, ..proposal });
        all.drain(..(settled + 1).saturating_sub(MOST_SETTLED));
    });
}

pub fn reject(id: &str) -> Result<()> {
    pending_with_id(id).map(|proposal| settle(proposal, Fate::Rejected, None))
}

/// Makes the change of the proposal `id`, and gives its ID in the journal. `write` runs a call.
pub fn accept(
    workspace: &Workspace,
    id: &str,
    write: impl FnOnce(&mut Transaction, &Call) -> Result<Value>,
) -> Result<Option<String>> {
    let proposal = pending_with_id(id)?;
    let outcome = commit::run(workspace, proposal.call.0, false, |transaction| {
        write(transaction, &proposal.call)?;
        transaction.end_call();
        transaction.make_as_shown(&proposal.files)
    });
    match &outcome {
        Ok((_, outcome)) => settle(proposal, Fate::Accepted, outcome.change.clone()),
        Err(error) if !may_pass(error.code) => settle(proposal, Fate::Stale, None),
        Err(_) => {}
    }
    outcome.map(|(_, outcome)| outcome.change)
}

/// Whether the user can remove the cause of such an error, and accept the proposal again.
fn may_pass(code: Code) -> bool {
    use Code::{
        Busy, Conflict, EmacsUnavailable, FileLocked, NotConfigured, ReadOnly, WriteFailed,
    };
    [Busy, Conflict, EmacsUnavailable, FileLocked, NotConfigured, ReadOnly, WriteFailed]
        .contains(&code)
}
