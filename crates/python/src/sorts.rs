//! The sorts. Their signatures, defaults and documentation are in `python/ordina/_sorts.py`.

use ordina_core::{AxisArguments, Error, IndexType, Job, KeyType, Payload, SegmentArguments, SortOptions};
use ordina_dispatch::layout::PerAxis;
use pyo3::prelude::*;

use crate::array::{Array, Name, Names, Target};
use crate::call;
use crate::{Object, options, overlap};

type Pair<'py> = (Option<Object<'py>>, Option<Object<'py>>);

#[pyfunction]
pub fn sort<'py>(
    x: &Object<'py>,
    axis: Option<&Object<'py>>,
    descending: &Object<'py>,
    bits: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> PyResult<Option<Object<'py>>> {
    let mut sort = Sort::new(Names::X, x, descending)?;
    sort.along(axis)?.by_bits(bits)?.with_keys("out", out)?.run_on_rows()?;
    Ok(sort.results()?.0)
}

#[pyfunction(signature = (x, axis, descending, bits, index_dtype, out, torch_names = false))]
pub fn argsort<'py>(
    x: &Object<'py>,
    axis: Option<&Object<'py>>,
    descending: &Object<'py>,
    bits: Option<&Object<'py>>,
    index_dtype: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
    torch_names: bool,
) -> PyResult<Option<Object<'py>>> {
    let mut sort = Sort::new(Names::of(torch_names), x, descending)?;
    sort.along(axis)?.by_bits(bits)?.with_indices(index_dtype, "out", out)?.run_on_rows()?;
    Ok(sort.results()?.1)
}

#[pyfunction(signature = (x, axis, descending, bits, index_dtype, out, torch_names = false))]
pub fn sort_with_indices<'py>(
    x: &Object<'py>,
    axis: Option<&Object<'py>>,
    descending: &Object<'py>,
    bits: Option<&Object<'py>>,
    index_dtype: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
    torch_names: bool,
) -> PyResult<Pair<'py>> {
    let [values, indices] = options::out_pair(out)?;
    let mut sort = Sort::new(Names::of(torch_names), x, descending)?;
    sort.along(axis)?.by_bits(bits)?.with_indices(index_dtype, "out[1]", indices.as_ref())?;
    sort.with_keys("out[0]", values.as_ref())?.run_on_rows()?;
    sort.results()
}

#[pyfunction]
pub fn sort_pairs<'py>(
    keys: &Object<'py>,
    values: &Object<'py>,
    axis: Option<&Object<'py>>,
    descending: &Object<'py>,
    bits: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> PyResult<Pair<'py>> {
    let [sorted_keys, sorted_values] = options::out_pair(out)?;
    let mut sort = Sort::new(Names::KEYS, keys, descending)?;
    sort.along(axis)?.by_bits(bits)?.with_keys("out[0]", sorted_keys.as_ref())?;
    sort.with_values(Some(values), "out[1]", sorted_values.as_ref())?.run_on_rows()?;
    sort.results()
}

#[pyfunction]
pub fn segmented_sort<'py>(
    keys: &Object<'py>,
    offsets: &Object<'py>,
    values: Option<&Object<'py>>,
    descending: &Object<'py>,
    check: &Object<'py>,
) -> PyResult<Pair<'py>> {
    let mut sort = Sort::new(Names::KEYS, keys, descending)?;
    sort.with_keys("sorted keys", None)?.with_values(values, "sorted values", None)?.run_on_segments(offsets, check)?;
    sort.results()
}

#[pyfunction]
pub fn segmented_argsort<'py>(
    keys: &Object<'py>,
    offsets: &Object<'py>,
    descending: &Object<'py>,
    index_dtype: Option<&Object<'py>>,
    check: &Object<'py>,
) -> PyResult<Option<Object<'py>>> {
    let mut sort = Sort::new(Names::KEYS, keys, descending)?;
    sort.with_indices(index_dtype, "indices", None)?.run_on_segments(offsets, check)?;
    Ok(sort.results()?.1)
}

/// A sort whose arrays are being gathered.
struct Sort<'py> {
    names: Names,
    key: KeyType,
    options: SortOptions,
    /// The shape of the outputs.
    shape: PerAxis<usize>,
    /// The length of the sorted axis.
    len: usize,
    keys: Array<'py>,
    sorted_keys: Option<Array<'py>>,
    values: Option<Array<'py>>,
    index: Option<IndexType>,
    sorted_payload: Option<Array<'py>>,
}

impl<'py> Sort<'py> {
    fn new(names: Names, keys: &Object<'py>, descending: &Object<'py>) -> PyResult<Self> {
        let options = options::order(descending)?;
        let (keys, key) = Array::keys(Name { python: names.keys, core: "keys" }, keys)?;
        let (shape, len) = (PerAxis::from_slice(&keys.layout.shape), keys.layout.len());
        Ok(Self {
            names,
            key,
            options,
            shape,
            len,
            keys,
            sorted_keys: None,
            values: None,
            index: None,
            sorted_payload: None,
        })
    }

    fn along(&mut self, axis: Option<&Object<'py>>) -> PyResult<&mut Self> {
        if let Some(axis) = axis {
            let axis = options::axis(self.names.axis, axis, self.shape.len())?;
            self.options = self.options.axis(axis as isize);
            self.len = self.shape.get(axis).copied().unwrap_or(1);
        } else {
            (self.options, self.shape) = (self.options.flatten(), PerAxis::from_slice(&[self.len]));
        }
        Ok(self)
    }

    fn by_bits(&mut self, bits: Option<&Object<'py>>) -> PyResult<&mut Self> {
        if let Some(bits) = bits {
            // Times are renumbered to put NaT last, so their bits are not the caller's.
            if self.keys.holds_times() {
                return Err(self.keys.wrong_dtype("`bits` needs bools, integers or floats")?);
            }
            self.options = self.options.bits(options::bits(bits, self.key)?);
        }
        Ok(self)
    }

    fn with_keys(&mut self, python: &'static str, out: Option<&Object<'py>>) -> PyResult<&mut Self> {
        let target = Target(Name { python, core: "sorted keys" }, out);
        self.sorted_keys = Some(self.keys.keys_output(target, &self.shape)?);
        Ok(self)
    }

    fn with_values(
        &mut self,
        values: Option<&Object<'py>>,
        python: &'static str,
        out: Option<&Object<'py>>,
    ) -> PyResult<&mut Self> {
        if let Some(values) = values {
            let values = Array::opaque(Name::same("values"), values)?;
            let target = Target(Name { python, core: "sorted values" }, out);
            self.sorted_payload = Some(values.opaque_output(target, &self.shape)?);
            self.values = Some(values);
        }
        Ok(self)
    }

    fn with_indices(
        &mut self,
        index_dtype: Option<&Object<'py>>,
        python: &'static str,
        out: Option<&Object<'py>>,
    ) -> PyResult<&mut Self> {
        let target = Target(Name { python, core: "indices" }, out);
        let (indices, index) = self.keys.index_output(target, &self.shape, self.len, index_dtype)?;
        (self.sorted_payload, self.index) = (Some(indices), Some(index));
        Ok(self)
    }

    fn arguments(&self) -> AxisArguments<'_> {
        let payload = match (&self.values, self.index, self.sorted_payload.as_ref().map(Array::strided)) {
            (Some(values), _, Some(output)) => {
                Payload::Values { bytes: values.layout.item_bytes, input: values.strided(), output }
            }
            (_, Some(index), Some(output)) => Payload::Indices { index, output },
            _ => Payload::None,
        };
        let sorted_keys = self.sorted_keys.as_ref().map(Array::strided);
        AxisArguments { key: self.key, keys: self.keys.strided(), sorted_keys, payload, options: self.options }
    }

    fn check_hidden_overlaps(&mut self) -> PyResult<()> {
        overlap::check(
            [&mut self.keys]
                .into_iter()
                .chain(&mut self.values)
                .chain(&mut self.sorted_keys)
                .chain(&mut self.sorted_payload),
        )
    }

    fn run_on_rows(&mut self) -> PyResult<()> {
        self.check_hidden_overlaps()?;
        self.run(self.arguments().check().as_ref().map(Job::Rows), None)
    }

    fn run_on_segments(&self, offsets: &Object<'py>, check: &Object<'py>) -> PyResult<()> {
        let checks_offsets = options::flag("check", check)?;
        let (offsets, offset_type) = Array::positions(Name::same("offsets"), offsets)?;
        let arguments = SegmentArguments {
            arrays: self.arguments(),
            offsets: ordina_core::OffsetsArgument {
                kind: offset_type,
                array: offsets.strided(),
                are_checked: checks_offsets,
            },
        };
        self.run(arguments.check().as_ref().map(Job::Segments), Some(&offsets))
    }

    fn run(&self, job: Result<Job<'_>, &Error>, offsets: Option<&Array<'py>>) -> PyResult<()> {
        let inputs = [Some(&self.keys), self.values.as_ref(), offsets];
        let outputs = [self.sorted_keys.as_ref(), self.sorted_payload.as_ref()];
        // SAFETY: every job in this file is made from `self.arguments()` and the offsets, whose arrays are these.
        unsafe { call::run(job, inputs.into_iter().chain(outputs)) }
    }

    fn results(&self) -> PyResult<Pair<'py>> {
        let result = |array: &Option<Array<'py>>| array.as_ref().map(Array::result).transpose();
        Ok((result(&self.sorted_keys)?, result(&self.sorted_payload)?))
    }
}
