//! A unique's first step: finding the groups, and their order among the results.

use ordina_core::Result;

use super::report::{Progress, Question};
use super::{Method, Plan, tables};
use crate::launch::kernel::entry;
use crate::launch::{Entry, Launcher, Tile};
use crate::slices::argument::{GroupArgs, Reordering};
use crate::slices::rounds;

static LABEL: Entry<GroupArgs> = entry!("unique/label.cu", "unique_label");

/// Whether the host may wait for the device's decisions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Blocking,
    Async,
}

/// Returns the method, if the host knows it.
///
/// # Safety
///
/// The plan's scratch and the job's items must be the caller's.
pub unsafe fn enqueue(plan: &Plan, launcher: &Launcher<'_>, mode: Mode) -> Result<Option<Method>> {
    let (Plan { argument, header, .. }, len) = (plan, plan.argument.len as usize);
    let types = &header.types;
    // SAFETY: each kernel and sort touches only the items and its parts of the scratch.
    unsafe {
        header.zero(launcher)?;
        if len == 0 {
            return Ok(Some(Method::Sort));
        }
        if let Some(repack) = &plan.repack {
            repack.enqueue(launcher)?;
        }
        if plan.slices.is_some() && plan.sorts.is_empty() {
            rounds::compare(launcher, types, argument)?;
            header.number(launcher, &argument.compared(), 0)?;
            return Ok(Some(Method::Sort));
        }

        if plan.slices.is_some() {
            rounds::pack(launcher, types, argument)?;
        }
        let progress = if plan.has_tables() { fill_table(plan, launcher, mode)? } else { None };
        let method = if plan.has_tables() { progress.map(|progress| progress.method) } else { Some(Method::Sort) };
        if let Some(sort) = plan.sorts.first().filter(|_| !method.is_some_and(Method::has_table)) {
            sort.enqueue(launcher, [argument.keys, 0], [argument.sorted_keys, argument.positions])?;
        }
        header.number(launcher, argument, 0)?;
        let may_tie = plan.slices.as_ref().is_some_and(|shape| shape.may_tie);
        if (may_tie && progress.is_none_or(|progress| progress.keys_are_prefixes))
            || argument.slices.separates_nans != 0
        {
            part_ties(plan, launcher, mode)?;
        }

        if let Some(sort) = plan.reordering.as_ref().filter(|_| plan.may_reorder(method)) {
            let Reordering { labels, group_of_rank, .. } = argument.reordering;
            launcher.launch_over(&types.kernel(&LABEL, Tile::new(256, 4, 4), types.key), len, argument)?;
            sort.enqueue(launcher, [labels, 0], [labels, group_of_rank])?;
        }
        Ok(method)
    }
}

/// Fills a table, or else sets the first sort's length.
///
/// # Safety
///
/// As for [`enqueue`].
unsafe fn fill_table(plan: &Plan, launcher: &Launcher<'_>, mode: Mode) -> Result<Option<Progress>> {
    let (argument, types) = (&plan.argument, &plan.header.types);
    // SAFETY: the plan has a table, and the state is in its header.
    unsafe {
        tables::choose(launcher, types, argument)?;
        let ask = || Question::ask(launcher, types, argument, false);
        let question = (mode == Mode::Blocking).then(ask).transpose()?;
        tables::fill(launcher, types, argument)?;
        match question.map_or(Ok(None), Question::progress)? {
            // A hash table may yet overflow.
            Some(Progress { method: Method::Hash, .. }) => ask()?.progress(),
            progress => Ok(progress),
        }
    }
}

/// Sorts the slices whose keys tie, and numbers the groups again.
///
/// # Safety
///
/// As for [`enqueue`].
unsafe fn part_ties(plan: &Plan, launcher: &Launcher<'_>, mode: Mode) -> Result<()> {
    let (Plan { argument, header, sorts, .. }, types) = (plan, &plan.header.types);
    // A NaN parts equal slices even if their keys hold them whole.
    let conditional =
        argument.only_if(if argument.slices.separates_nans != 0 { 0 } else { rounds::if_prefixes(argument) });
    // SAFETY: the keys are sorted in place with their positions, and numbered. The last turn of the header is unused.
    unsafe {
        rounds::compare(launcher, types, &conditional)?;
        let is_worth_asking = mode == Mode::Blocking && sorts.len() > 1;
        let progress =
            if is_worth_asking { Question::ask(launcher, types, argument, false)?.progress()? } else { None };
        if progress.is_none_or(|progress| progress.has_inversions) {
            rounds::refine(launcher, argument, header, &sorts[1..])?;
            rounds::compare(launcher, types, &argument.only_if(rounds::if_inverted(argument)))?;
        }
        header.number(launcher, &conditional.compared(), sorts.len())
    }
}
