//! The three-way partition. Its signature, its documentation and the parsing of its predicates are in
//! `python/ordina/_partition.py`.

use ordina_core::{Comparison, Job, KeyType, PartitionArguments, Parts, RawPredicate};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::array::{Array, Name, Target};
use crate::call;
use crate::error::must_be;
use crate::scalar::Scalar;
use crate::{Object, options};

/// A predicate's operator if it has one, its mask or bound, and whether that is a weak scalar if it is a scalar.
type Predicate<'py> = (Option<Object<'py>>, Object<'py>, Option<bool>);

#[pyfunction]
pub fn partition3<'py>(
    x: &Object<'py>,
    first: Predicate<'py>,
    second: Predicate<'py>,
    return_indices: &Object<'py>,
    index_dtype: Option<&Object<'py>>,
) -> PyResult<(Object<'py>, Object<'py>, Option<Object<'py>>)> {
    let returns_indices = options::flag("return_indices", return_indices)?;
    let (items, key) = Array::keys(Name { python: "x", core: "items" }, x)?;
    let tests = [test("first", first, &items, key)?, test("second", second, &items, key)?];

    let len = items.layout.len();
    let index = items.index_for(len, index_dtype)?;
    let counts = items.new_indices(Name::same("counts"), &[3], index)?;
    let values = items.keys_output(Target(Name::same("values"), None), &[len])?;
    let indices = returns_indices.then(|| items.new_indices(Name::same("indices"), &[len], index)).transpose()?;

    let arguments = PartitionArguments {
        items: items.strided(),
        item_bytes: key.bytes(),
        key: Some(key),
        tests: tests.each_ref().map(|test| test.map(Array::strided)),
        parts: Parts::Joined { values: values.span(), indices: indices.as_ref().map(Array::span) },
        counts: counts.span(),
        index,
    };
    let inputs = [Some(&items), tests[0].array(), tests[1].array()];
    let arrays = inputs.into_iter().chain([Some(&values), Some(&counts), indices.as_ref()]);
    // SAFETY: the job is made of these arrays, and writes only the new ones.
    unsafe { call::run(arguments.check().as_ref().map(Job::Partition), arrays) }?;
    Ok((values.result()?, counts.result()?, indices.as_ref().map(Array::result).transpose()?))
}

fn test<'py>(
    argument: &'static str,
    (operator, operand, is_weak): Predicate<'py>,
    items: &Array<'py>,
    key: KeyType,
) -> PyResult<RawPredicate<'static, Array<'py>>> {
    let name = Name::same(argument);
    let Some(operator) = operator else {
        let mask = Array::opaque(name, &operand)?;
        // NumPy makes an empty list into floats.
        if mask.layout.key != Some(KeyType::Bool) && mask.layout.len() > 0 {
            return Err(mask.wrong_dtype("it must be a bool mask, or a pair such as (\"<\", 5)")?);
        }
        return Ok(RawPredicate::Mask(mask));
    };
    let comparison = match operator.extract::<&str>() {
        Ok("<") => Comparison::Less,
        Ok("<=") => Comparison::LessOrEqual,
        Ok(">") => Comparison::Greater,
        Ok(">=") => Comparison::GreaterOrEqual,
        Ok("==") => Comparison::Equal,
        Ok("!=") => Comparison::NotEqual,
        _ => {
            return Err(PyValueError::new_err(must_be(&format!("{argument}[0]"), &operator, "<, <=, >, >=, == or !=")));
        }
    };
    if let Some(is_weak) = is_weak {
        return Ok(RawPredicate::Within(
            Scalar::new(&format!("{argument}[1]"), &operand, is_weak, key)?.interval(key, comparison),
        ));
    }
    let (bound, bound_key) = Array::keys(name, &operand)?;
    if bound_key != key || bound.holds_times() {
        return Err(bound.wrong_dtype(&format!("an array that is a bound must have that of `{}`", items.name.python))?);
    }
    bound.check_scalar(&format!("{argument}[1]"))?;
    Ok(RawPredicate::Compare(comparison, bound))
}
