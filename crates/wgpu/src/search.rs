//! `searchsorted`.

use ordina_core::{Result, SearchJob};

use crate::plan::{Arguments, Kernel, Plan, kernel};

static SEARCH: Kernel = kernel!("key", "search");

impl Plan<'_> {
    pub(crate) fn search(&mut self, job: &SearchJob) -> Result<()> {
        let len = job.rows * job.count;
        let (keys, values) = (self.given(&job.keys, job.rows.saturating_mul(job.len))?, self.given(&job.values, len)?);
        let indices = self.dense(Some(job.indices), job.index.bytes(), len)?;
        let arguments =
            Arguments::new().order(job.order).input("keys", &keys).input("values", &values).output("indices", &indices);
        self.dispatch_items(
            &SEARCH,
            len,
            arguments.param("row_len", job.len).param("count", job.count).param("is_right", job.is_right),
        );
        Ok(())
    }
}
