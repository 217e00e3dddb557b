//! Permutations. An exact one sorts the numbers by the first word of their keys, as `docs/random.md` defines those.

use ordina_core::{
    Dim, Dims, KeyClass, KeyType, LazyJob, Numbers, Order, Purpose, RandpermJob, Result, Rows, Seed, ShuffleJob,
    SortOptions,
};

use crate::plan::{Arguments, Array, Kernel, Plan, kernel};
use crate::sort::{Columns, Lines, Sort};

static SEED: Kernel = kernel!("random/philox", "random/seed");
static DRAW: Kernel = kernel!("random/philox", "random/draw");
static UNTIE: Kernel = kernel!("random/philox", "random/untie");
static LAZY: Kernel = kernel!("random/philox", "random/lazy");

impl Plan<'_> {
    /// Returns arguments with the generator for permutations of `len`.
    fn generator(&mut self, seed: Seed, len: u64, purpose: Purpose) -> Result<Arguments> {
        let (known, array) = match seed {
            Seed::Value(seed) => (seed, Array::default()),
            Seed::In(address) => (0, self.dense(Some(address.cast_mut().cast()), 8, 1)?),
        };
        let generator = &self.take(4, 16)?;
        let word_mask = u32::MAX << (u32::BITS - self.tuning.word_bits);
        let arguments =
            Arguments::new().wide_param("seed", known).wide_param("n", len).param("purpose", purpose as usize);
        self.dispatch_groups(
            &SEED,
            1,
            arguments.constant("WORD_MASK", word_mask).input("seed", &array).output("generator", generator),
        );
        Ok(Arguments::new().input("generator", generator).constant("WORD_MASK", word_mask))
    }

    fn numbers(&self, numbers: Numbers, rows: usize, len: usize) -> Result<Array> {
        let [outer, inner] = [(rows, numbers.row_stride), (len, numbers.stride)]
            .map(|(len, stride)| Dims::from_iter([Dim { len, stride }]));
        self.given(&Rows { address: numbers.address, item_bytes: numbers.key.bytes(), outer, inner }, rows * len)
    }

    pub(crate) fn randperm(&mut self, job: &RandpermJob) -> Result<()> {
        let output = self.numbers(job.output, job.rows, job.len)?;
        self.permute(job.seed, [job.rows, job.len], &output, job.output.key)
    }

    fn permute(&mut self, seed: Seed, [rows, row_len]: [usize; 2], output: &Array, key: KeyType) -> Result<()> {
        let len = rows * row_len;
        if len == 0 {
            return Ok(());
        }
        self.scoped(|plan| {
            let generator = plan.generator(seed, row_len as u64, Purpose::Exact)?;
            let blocks = plan.take(len.div_ceil(4), 16)?;
            plan.dispatch_items(&DRAW, len.div_ceil(4), generator.clone().output("words", &blocks));
            let input = Columns { keys: blocks.cast(4), values: Array::default() };
            // Radix passes stop once few numbers tie, since `untie` then costs less than another.
            let digits = if row_len > plan.max_short_len() { (row_len - 1).ilog2() / 8 + 1 } else { 4 };
            let unsorted_bits = 32 - 8 * digits;
            let keys = if digits % 2 == 0 { input.keys.clone() } else { plan.take(len, 4)? };
            let sorted = Columns { keys, values: plan.take(len, 4)? };
            let order = Order::new(KeyType::U32, SortOptions::new().bits(unsorted_bits..32))?;
            let sort = Sort { order, lines: Lines::Rows(row_len), len, input, output: sorted.clone() };
            if digits % 2 == 0 { plan.sort(&sort) } else { plan.sort_long(&sort, 0, Some(sort.input.keys.clone())) }?;
            let arguments = writing(generator, output, key).input("words", &sorted.keys).input("order", &sorted.values);
            plan.dispatch_items(
                &UNTIE,
                len,
                arguments.param("row_len", row_len).param("unsorted_bits", unsorted_bits as usize),
            );
            Ok(())
        })
    }

    pub(crate) fn lazy_randperm(&mut self, job: &LazyJob) -> Result<()> {
        let (output, (low_bits, highs)) = (self.numbers(job.output, 1, job.count)?, job.halves());
        let arguments = writing(self.generator(job.seed, job.len, Purpose::Lazy)?, &output, job.output.key);
        let arguments = arguments.wide_param("n", job.len).wide_param("start", job.start);
        self.dispatch_items(
            &LAZY,
            job.count,
            arguments.param("low_bits", low_bits as usize).param("highs", highs as usize),
        );
        Ok(())
    }

    pub(crate) fn shuffle(&mut self, job: &ShuffleJob) -> Result<()> {
        let [items, shuffled] = [job.items, job.shuffled].map(|line| {
            let inner = Dims::from_iter([Dim { len: job.len, stride: line.stride }]);
            Rows { address: line.address, item_bytes: job.item_bytes, outer: Dims::default(), inner }.in_pieces()
        });
        let (len, pieces) = (job.len, job.item_bytes / items.item_bytes);
        let (mut input, output) = (self.given(&items, len * pieces)?, self.given(&shuffled, len * pieces)?);
        let order = self.take(len, 4)?;
        self.permute(job.seed, [1, len], &order, KeyType::U32)?;
        if job.items == job.shuffled {
            let copy = self.take(len * pieces, items.item_bytes)?;
            self.gather([&input, &Array::default(), &copy], len, pieces);
            input = copy;
        }
        self.gather([&input, &order, &output], len, pieces);
        Ok(())
    }
}

/// With an output whose numbers are keys of this type.
fn writing(arguments: Arguments, output: &Array, key: KeyType) -> Arguments {
    let fraction_bits = if let KeyClass::Float { infinity } = key.class() { infinity.trailing_zeros() } else { 0 };
    arguments.output("output", output).constant("FRACTION_BITS", fraction_bits)
}
