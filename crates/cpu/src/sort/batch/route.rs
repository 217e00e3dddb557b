//! How strided arrays reach the engine, which sorts only contiguous items.
//!
//! Each column is sorted into its *home*: its output if that is contiguous and whole, else a stage in scratch that is
//! copied out afterwards. An input that is not contiguous is first copied to its home, and sorted in place there.

use std::ops::Range;

use ordina_core::{Rows, RowsJob};

use crate::base::{Column, Grid, Items, Line, Team};
use crate::sort::{Piece, widths};

/// This many items lie between staged rows, which would share cache sets if their length were a power of two.
const STAGE_GAP: usize = 16;

/// Takes some rows, the stage in which they lie sorted, and the items from each to the next.
pub(crate) type Visitor<'a> = &'a (dyn Fn(Range<usize>, Items, usize) + Sync);

/// An array of the job.
#[derive(Clone, Copy)]
struct Array<'a> {
    rows: &'a Rows,
    grid: Grid<'a>,
    /// The length of the grid's lines. It is less than a row's only in an input whose rows have several axes.
    line_len: usize,
    /// Whether the engine can use it as it is.
    is_direct: bool,
}

/// The input and the output of the keys, or of the payload.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    width: usize,
    /// It is `None` for indices, which are generated.
    input: Option<Array<'a>>,
    /// It is `None` for declined keys.
    output: Option<Array<'a>>,
}

impl Route<'_> {
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn needs_stage(&self) -> bool {
        !self.output.is_some_and(|output| output.is_direct)
    }
}

/// The routes of a job's keys and payload.
pub(super) struct Routes<'a> {
    routes: [Route<'a>; 2],
    len: usize,
    kept: usize,
    pitch: usize,
    visitor: Option<Visitor<'a>>,
}

/// Some rows, each of which is contiguous. There is a grid for the keys and one for the payload.
pub(super) struct Block<'a> {
    from: [Grid<'a>; 2],
    home: [Grid<'a>; 2],
    returns_keys: bool,
    len: usize,
}

impl<'a> Routes<'a> {
    /// With `is_gapless`, each row of a block also follows the one before.
    pub fn new(job: &'a RowsJob, is_gapless: bool, visitor: Option<Visitor<'a>>) -> Self {
        let (len, (key_bytes, payload_bytes)) = (job.shape.len, widths(&job.shape));
        let array = |rows: &'a Rows| {
            let ((grid, line_len), pitch) = (Grid::of(rows), (len * rows.item_bytes) as isize);
            let has_gaps = rows.outer.even_stride(pitch) != Some(pitch);
            Array { rows, grid, line_len, is_direct: rows.has_contiguous_rows() && !(is_gapless && has_gaps) }
        };
        let route = |width, input: Option<&'a Rows>, output: &'a Option<Rows>| Route {
            width,
            input: input.map(array),
            output: output.as_ref().map(array).map(|it| Array { is_direct: it.is_direct && !job.is_top_k(), ..it }),
        };
        let pitch = if is_gapless || job.rows == 1 { len } else { len + STAGE_GAP };
        let keys = route(key_bytes, Some(&job.keys), &job.sorted_keys);
        let payload = route(payload_bytes, job.values.as_ref(), &job.sorted_payload);
        Self { routes: [keys, payload], len, kept: job.kept, pitch, visitor }
    }

    /// For a top-k of at least half of each row, in dense outputs: routes that sort a row straight into those. Its end
    /// then *spills* over the start of the next row's place, so rows must be sorted one by one and in order.
    pub fn spilling(&self, job: &RowsJob) -> Option<Self> {
        let is_dense = |it: Array| *it.rows == Rows::dense(it.rows.address, it.rows.item_bytes, job.rows, job.kept);
        let direct = |route: Route<'a>| {
            let output =
                route.output.filter(|&output| is_dense(output) && route.input.is_none_or(|input| input.is_direct))?;
            Some(Route { output: Some(Array { is_direct: true, ..output }), ..route })
        };
        let [keys, payload] =
            self.routes.map(|route| (job.is_top_k() && 2 * job.kept >= self.len).then(|| direct(route))?);
        Some(Self { routes: [keys?, payload?], ..*self })
    }

    /// The length of a row.
    pub fn len(&self) -> usize {
        self.len
    }

    /// The items that each row takes in a stage.
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    pub fn each(&self) -> [Route<'a>; 2] {
        self.routes
    }

    /// The most [`Grid::neighbours`] of any array.
    pub fn neighbours(&self) -> usize {
        let arrays = self.routes.iter().flat_map(|route| [route.input, route.output]).flatten();
        arrays.map(|array| array.grid.neighbours()).max().unwrap_or(1)
    }

    /// Makes `rows` contiguous, runs `sort` on them, and copies out what it left in the stage.
    ///
    /// # Safety
    /// The job has these rows, and `stage` has room for them in each column that needs it. Nothing else is using
    /// either.
    pub unsafe fn with_block(&self, copiers: Team, rows: Range<usize>, stage: Items, sort: impl FnOnce(&Block)) {
        let (len, stages) = (self.len, [stage.keys, stage.payload]);
        let home = [0, 1].map(|column| match self.routes[column].output {
            Some(Array { grid, is_direct: true, .. }) => grid,
            _ => Grid::dense(stages[column], rows.start, self.pitch),
        });
        let from = [0, 1].map(|column| {
            let (Route { input, width, .. }, home) = (self.routes[column], home[column]);
            let Some(Array { rows: array, grid, line_len, is_direct: false }) = input else {
                return input.map_or(Grid::dense(Column::indices(width), 0, 0), |input| input.grid);
            };
            // SAFETY: both grids have `rows`. An output that is direct is not this input, so they are disjoint.
            unsafe {
                if line_len == len {
                    grid.copy(copiers, &home, rows.clone(), len);
                } else {
                    rows.clone().for_each(|row| Line::of(array, row, len).copy(copiers, 0..len, home.line(row)));
                }
            }
            home
        });
        sort(&Block { from, home, returns_keys: self.routes[0].output.is_some() || self.visitor.is_some(), len });
        self.visitor
            .filter(|_| !copiers.has_input_changed())
            .inspect(|visitor| visitor(rows.clone(), stage, self.pitch));
        for (route, home) in self.routes.iter().zip(home) {
            if let Some(Array { grid, is_direct: false, .. }) = route.output {
                // SAFETY: the home is the stage, which no output overlaps, and each output row has `kept` items.
                unsafe { home.copy(copiers, &grid, rows.clone(), self.kept) };
            }
        }
    }
}

impl Block<'_> {
    /// Row `row` of the job, which must be in this block.
    #[inline]
    pub fn row(&self, row: usize) -> Piece {
        let items = |[keys, payload]: &[Grid; 2]| Items { keys: keys.line(row), payload: payload.line(row) };
        Piece { len: self.len, from: items(&self.from), home: items(&self.home), returns_keys: self.returns_keys }
    }
}
