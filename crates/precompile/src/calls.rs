//! The calls of each operation on one shape: one for each choice of options and of layouts that may change a kernel.

use ordina_core::{Comparison, IndexType, Job, KeyType, QuantileMethod};
use ordina_dispatch::operation::{Grouping, Test};
use ordina_dispatch::{Layout, Operation};

use crate::arrays::{Form, Item, array, dense, rows_of};
use crate::shapes::Shape;

pub(crate) type Calls = fn(&mut Types<'_>, Shape);

/// Each operation under the name that the command takes.
pub const OPERATIONS: [(&str, Calls); 18] = [
    ("sort", |types, shape| types.sorts(shape, false, &[None])),
    ("argsort", |types, shape| types.sorts(shape, false, &types.index_payloads())),
    ("sort_pairs", |types, shape| types.sorts(shape, false, &types.value_payloads())),
    ("segmented_sort", |types, shape| types.sorts(shape, true, &[None])),
    ("segmented_argsort", |types, shape| types.sorts(shape, true, &types.index_payloads())),
    ("segmented_sort_pairs", |types, shape| types.sorts(shape, true, &types.value_payloads())),
    ("lexsort", |types, shape| types.lexsorts(shape)),
    ("topk", |types, shape| types.topks(shape, false)),
    ("segmented_topk", |types, shape| types.topks(shape, true)),
    ("top_p", |types, shape| types.top_ps(shape)),
    ("kth", |types, shape| types.ranks(shape, false)),
    ("quantile", |types, shape| types.ranks(shape, true)),
    ("searchsorted", |types, shape| types.searches(shape)),
    ("partition3", |types, shape| types.partitions(shape)),
    ("unique", |types, shape| types.uniques(shape)),
    ("randperm", |types, shape| types.permutations(shape, false)),
    ("lazy_randperm", |types, shape| types.permutations(shape, true)),
    ("shuffle", |types, shape| types.shuffles(shape)),
];

/// The types to make calls with, and what is given their jobs.
pub struct Types<'a> {
    pub(crate) key: KeyType,
    pub(crate) indices: &'a [IndexType],
    pub(crate) value_bytes: &'a [usize],
    pub(crate) is_contiguous: bool,
    pub(crate) visit: &'a mut dyn FnMut(Job<'_>),
}

/// Each way to set `N` flags.
fn flags<const N: usize>() -> impl Iterator<Item = [bool; N]> {
    (0..1 << N).map(|bits| std::array::from_fn(|at| bits >> at & 1 == 1))
}

fn pairs<A: Copy, B: Copy>(firsts: &[A], seconds: &[B]) -> Vec<(A, B)> {
    firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| (first, second))).collect()
}

impl Types<'_> {
    /// A call that the operation refuses, such as one with too narrow a type, has no job.
    fn call(&mut self, operation: Operation, inputs: &[Option<Layout>], outputs: &[Option<Layout>]) {
        let [inputs, outputs] = [inputs, outputs].map(|all| Vec::from_iter(all.iter().map(Option::as_ref)));
        let _ = operation.with_job(&inputs, &outputs, &mut self.visit);
    }

    fn forms(&self) -> &'static [Form] {
        if self.is_contiguous { &[Form::DENSE] } else { &Form::ALL }
    }

    /// The form of the inputs, with that of the outputs.
    fn form_pairs(&self) -> Vec<(Form, Form)> {
        let others =
            [(Form::TRANSPOSED, Form::TRANSPOSED), (Form::SPREAD, Form::SPREAD), (Form::DENSE, Form::SCATTERED)];
        [&pairs(self.forms(), &[Form::DENSE])[..], if self.is_contiguous { &[] } else { &others }].concat()
    }

    /// The types of an array of numbers such as k. One kernel copies it, whatever the rows' length.
    fn numbers(len: usize) -> &'static [KeyType] {
        if len <= 2 { &[KeyType::U8, KeyType::I16, KeyType::I32, KeyType::I64] } else { &[KeyType::I64] }
    }

    fn values(&self) -> Vec<Item> {
        let alignments: &[usize] = if self.is_contiguous { &[16] } else { &[16, 8, 4, 2, 1] };
        let mut all = pairs(self.value_bytes, alignments);
        all.retain(|&(bytes, alignment)| alignment == 16 || alignment < bytes);
        all.into_iter().map(|(bytes, alignment)| Item { key: None, bytes, alignment }).collect()
    }

    fn value_payloads(&self) -> Vec<Option<Item>> {
        self.values().into_iter().map(Some).collect()
    }

    fn index_payloads(&self) -> Vec<Option<Item>> {
        self.indices.iter().map(|index| Some(index.key().into())).collect()
    }

    fn sorts(&mut self, shape: Shape, has_segments: bool, payloads: &[Option<Item>]) {
        let (Shape { rows, len, count: None }, key) = (shape, self.key) else { return };
        let shape: &[usize] = if has_segments { &[rows * len] } else { &rows_of(rows, len) };
        // The methods change at one byte of key and at two, and some kernels know whether they have all its bits.
        let ranges = [None, Some(0..7), Some(0..15), Some(0..key.bits() - 1)];
        for (payload, (read, written)) in pairs(payloads, &self.form_pairs()) {
            let values = payload.filter(|payload| payload.key.is_none());
            for (bits, [is_in_place, has_ends]) in
                ranges.iter().flat_map(|bits| flags().map(move |flags| (bits, flags)))
            {
                if has_ends && !has_segments {
                    continue;
                }
                let offsets = |count| dense(0, KeyType::I64, &[count]).filter(|_| has_segments);
                let inputs = [
                    array(0, key, shape, read),
                    values.and_then(|values| array(1, values, shape, read)),
                    offsets(rows + usize::from(!has_ends)),
                    offsets(rows).filter(|_| has_ends),
                ];
                let first = if is_in_place { 0 } else { 2 };
                let outputs = [
                    array(first, key, shape, written),
                    payload.and_then(|payload| array(first + 1, payload, shape, written)),
                ];
                self.call(
                    Operation::Sort { axis: Some(-1), descending: false, bits: bits.clone(), check: true },
                    &inputs,
                    &outputs,
                );
            }
        }
    }

    fn lexsorts(&mut self, shape: Shape) {
        let Shape { rows: keys @ ..=64, len, count: None } = shape else { return };
        // Several keys may have any types.
        let types = if keys == 1 { &[self.key][..] } else { &KeyType::ALL };
        for (key, (index, form)) in pairs(types, &pairs(self.indices, self.forms())) {
            let (inputs, outputs) = ([array(0, key, &[keys, len], form)], [dense(1, index.key(), &[len])]);
            self.call(Operation::Lexsort { descending: vec![false] }, &inputs, &outputs);
        }
    }

    fn topks(&mut self, shape: Shape, has_segments: bool) {
        let (Shape { rows, len, count: Some(k) }, key) = (shape, self.key) else { return };
        let shape: &[usize] = if has_segments { &[rows * len] } else { &rows_of(rows, len) };
        for (index, (read, written)) in pairs(self.indices, &self.form_pairs()) {
            let kinds = [None].into_iter().chain(Self::numbers(len).iter().map(Some).filter(|_| !has_segments));
            for ([sorted, largest], kind) in kinds.flat_map(|kind| flags().map(move |flags| (flags, kind))) {
                let lengths = kind.and_then(|&kind| array(0, kind, &rows_of(rows, 1)[..3], read));
                let offsets = dense(0, KeyType::I64, &[rows + 1]).filter(|_| has_segments);
                let results: &[usize] = if has_segments { &[rows, k] } else { &rows_of(rows, k) };
                let outputs = [array(1, key, results, written), array(2, index.key(), results, written)];
                let operation = Operation::Topk { k, axis: Some(-1), largest, sorted, fill: 0, check: true };
                self.call(operation, &[array(0, key, shape, read), lengths, offsets], &outputs);
            }
        }
    }

    fn top_ps(&mut self, Shape { rows, len, count }: Shape) {
        for (kind, (form, is_array)) in pairs(Self::numbers(len), &pairs(self.forms(), &[false, true])) {
            let (p, k) = (Some([0.5].as_slice().into()), count.map(|k| [k as f64].as_slice().into()));
            let cuts = dense(0, kind, &rows_of(rows, 1)[..3]).filter(|_| is_array);
            let inputs = [array(0, self.key, &rows_of(rows, len), form), None, cuts];
            self.call(Operation::TopP { p, k }, &inputs, &[dense(1, KeyType::Bool, &rows_of(rows, len))]);
        }
    }

    fn ranks(&mut self, shape: Shape, is_quantile: bool) {
        let (Shape { rows, len, count: Some(count @ ..=4097) }, key) = (shape, self.key) else { return };
        for (kind, (index, form)) in pairs(Self::numbers(len), &pairs(self.indices, self.forms())) {
            for [is_known, has_indices, picks] in
                flags().filter(|[_, has_indices, picks]| is_quantile || *has_indices && *picks)
            {
                let known = is_known.then(|| vec![0.0; count].into());
                let inputs = [array(0, key, &rows_of(rows, len), form), dense(0, kind, &[count]).filter(|_| !is_known)];
                let (value, method) =
                    if picks { (key, QuantileMethod::Lower) } else { (KeyType::F64, QuantileMethod::Linear) };
                let index = if is_quantile { KeyType::I64 } else { index.key() };
                let outputs =
                    [dense(1, value, &[count, rows]), dense(2, index, &[count, rows]).filter(|_| has_indices)];
                let operation = match is_quantile {
                    true => {
                        Operation::Quantile { q: known, axes: Some([-1].as_slice().into()), method, ignore_nan: false }
                    }
                    false => Operation::Kth { k: known, axis: Some(-1), descending: false },
                };
                self.call(operation, &inputs, &outputs);
            }
        }
    }

    fn searches(&mut self, Shape { rows, len, count }: Shape) {
        // There may be more values than keys.
        let count = count.unwrap_or(1 << 24);
        for (index, (keys, values)) in pairs(self.indices, &self.form_pairs()) {
            let inputs =
                [array(0, self.key, &rows_of(rows, len), keys), array(0, self.key, &rows_of(rows, count), values)];
            self.call(
                Operation::Searchsorted { right: false, descending: false },
                &inputs,
                &[dense(1, index.key(), &rows_of(rows, count))],
            );
        }
    }

    fn partitions(&mut self, shape: Shape) {
        let Shape { rows: 1, len, count: None } = shape else { return };
        let items = [self.values(), vec![self.key.into()]].concat();
        for (item, (index, form)) in pairs(&items, &pairs(self.indices, self.forms())) {
            for [first, second, has_indices] in flags() {
                let tests =
                    [first, second].map(|is_mask| if is_mask { Test::Mask } else { Test::Compare(Comparison::Less) });
                let operand =
                    |is_mask| if is_mask { array(0, KeyType::Bool, &[len], form) } else { dense(0, item, &[]) };
                let indices = dense(3, index.key(), &[len]).filter(|_| has_indices);
                let outputs = [dense(1, item, &[len]), dense(2, index.key(), &[3]), indices];
                self.call(
                    Operation::Partition { tests },
                    &[array(0, item, &[len], form), operand(first), operand(second)],
                    &outputs,
                );
            }
        }
    }

    fn uniques(&mut self, shape: Shape) {
        let (Shape { rows: width @ ..=256, len, count: None }, key) = (shape, self.key) else { return };
        for (index, form) in pairs(self.indices, self.forms()) {
            for [consecutive, equal_nan, sorted, firsts, inverse, counts] in flags() {
                let grouping = Grouping { axis: (width > 1).then_some(0), consecutive, equal_nan, sorted };
                let list = |number, is_wanted: bool| dense(number, index.key(), &[len]).filter(|_| is_wanted);
                let length = dense(5, index.key(), &[]);
                let outputs =
                    [dense(1, key, &[len, width]), list(2, firsts), list(3, inverse), list(4, counts), length];
                self.call(
                    Operation::Unique { grouping, size: len, fill: 0 },
                    &[array(0, key, &[len, width], form)],
                    &outputs,
                );
            }
        }
    }

    fn permutations(&mut self, shape: Shape, is_lazy: bool) {
        let Shape { rows, len, count: None } = shape else { return };
        for (form, seed) in pairs(self.forms(), &[false, true]) {
            let seed = [dense(0, KeyType::U64, &[]).filter(|_| seed)];
            if is_lazy {
                // Its numbers may be far greater than their count.
                let (n, positions) = (if rows == 1 { len as u64 } else { 1 << 62 }, 0..len as u64);
                self.call(
                    Operation::LazyRandperm { n, positions, seed: 0 },
                    &seed,
                    &[array(1, self.key, &[len], form)],
                );
            } else {
                self.call(Operation::Randperm { seed: 0 }, &seed, &[array(1, self.key, &[rows, len], form)]);
            }
        }
    }

    fn shuffles(&mut self, shape: Shape) {
        let Shape { rows: 1, len, count: None } = shape else { return };
        for (item, seed) in pairs(&self.values(), &[false, true]) {
            let inputs = [dense(0, KeyType::U64, &[]).filter(|_| seed), dense(1, item, &[len])];
            self.call(Operation::Shuffle { seed: 0 }, &inputs, &[dense(2, item, &[len])]);
        }
    }
}
