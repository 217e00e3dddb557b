//! `ordina::wgpu` as a program uses it.

use ordina::wgpu::{self as gpu, Context, UniqueOutputs, View};
use ordina::{Comparison, Error, KthOptions, LexKey, Predicate, SearchOptions, SortOptions, Strided, StridedMut};
use ordina::{TopkOptions, UniqueOptions};

use crate::harness::{Need, Outcome, Suite, generator};
use crate::on_wgpu::{DEVICES, Device};

const ASCENDING: SortOptions = SortOptions::new();

pub fn register(suite: &mut Suite) {
    for (name, device) in &DEVICES {
        // In the larger array, the device chooses the grid.
        for capacity in [20_032, 4_400_000] {
            suite.test(format!("wgpu/{name}/api/prefixes/{capacity}"), &[Need::Wgpu], move || {
                sorts_prefixes(device, capacity)
            });
        }
    }
    let portable = &DEVICES[0].1;
    suite.test("wgpu/portable/api/each_function", &[Need::Wgpu], || each_function(portable));
    suite.test("wgpu/portable/api/wide_slices", &[Need::Wgpu], || wide_slices(portable));
    suite.test("wgpu/portable/api/long_ties", &[Need::Wgpu], || long_ties(portable));
    suite.test("wgpu/portable/api/refusals", &[Need::Wgpu], || refusals(portable));
    suite.test("wgpu/portable/api/bad_offsets", &[Need::Wgpu], || bad_offsets_stay_within_the_outputs(portable));
}

/// Keys, values and their count share a buffer, and each frame has another count.
fn sorts_prefixes(device: &Device, capacity: usize) -> Outcome {
    let (context, random, mut pipelines) = (Context::new(&device.device)?, &mut generator("prefixes"), None);
    for count in [capacity, 0, 1, 700, 1024, 1025, 2049, 12_345, capacity + 1] {
        let mut words =
            Vec::from_iter((0..2 * capacity).map(|_| random.u32(..) >> random.u32(..32)).chain([count as u32]));
        let (buffer, mut encoder) = (device.upload(&words), device.encoder());
        let [mut keys, mut values, length] = [(0, capacity), (capacity, capacity), (2 * capacity, 1)]
            .map(|(at, len)| View::<u32>::new(&buffer, 4 * at as u64, len));
        gpu::sort_prefix(context.on(&mut encoder), &mut keys, &length, &mut values, ASCENDING)?;

        let mut pairs = Vec::from_iter((0..count.min(capacity)).map(|at| (words[at], words[capacity + at])));
        pairs.sort_by_key(|pair| pair.0);
        pairs.into_iter().enumerate().for_each(|(at, pair)| (words[at], words[capacity + at]) = pair);
        assert!(device.finish::<u32>(encoder, &[&buffer])? == [words], "the first {count}");
        assert_eq!(*pipelines.get_or_insert(context.pipeline_count()), context.pipeline_count());
    }
    Ok(())
}

/// All go into one encoder, and so take turns with the scratch.
fn each_function(device: &Device) -> Outcome {
    let (context, mut encoder) = (Context::new(&device.device)?, device.encoder());
    let (input, bounds) = (device.upload(&[7u32, 2, 7, 1, 9, 2]), device.upload(&[0u32, 2, 6]));
    let (keys, offsets) = (View::<u32>::whole(&input), View::<u32>::whole(&bounds));
    let expected: [&[u32]; 16] = [
        &[2, 7, 7, 1, 2, 9],
        &[3, 1, 5, 0, 2, 4],
        &[1, 0, 3, 5, 2, 4],
        &[4, 0, 2, 1, 5, 3],
        &[9, 7],
        &[4, 0],
        &[2],
        &[5],
        &[3, 2, 3, 1, 3, 2],
        &[2, 1, 2, 7, 7, 9],
        &[3, 2, 1],
        &[1, 2, 7, 9, 0],
        &[4],
        &[1, 6, 7, 5, 4, 2, 3, 0],
        &[3, 1, 5, 0, 2, 4],
        &[1, 2, 2, 7, 7, 9],
    ];
    let buffers = expected.map(|items| device.upload(&vec![0u32; items.len()]));
    let out = |at: usize| View::<u32>::whole(&buffers[at]);

    let rows = Strided::new(&keys, &[2, 3])?;
    gpu::sort(context.on(&mut encoder), (&rows, &mut StridedMut::new(&mut out(0), &[2, 3])?), ASCENDING)?;
    gpu::argsort(context.on(&mut encoder), &keys, &mut out(1), ASCENDING)?;
    gpu::segmented_argsort(context.on(&mut encoder), &keys, &offsets, &mut out(2), ASCENDING)?;
    gpu::lexsort(context.on(&mut encoder), &[LexKey::new(&keys), LexKey::new(&keys).descending(true)], &mut out(3))?;
    gpu::topk(context.on(&mut encoder), &keys, 2, &mut out(4), &mut out(5), TopkOptions::new())?;
    gpu::kth(context.on(&mut encoder), &keys, &[2], &mut out(6), &mut out(7), KthOptions::new())?;
    gpu::searchsorted(context.on(&mut encoder), &offsets, &keys, &mut out(8), SearchOptions::new().right(true))?;
    let [first, second] = [3, 8].map(|bound| Predicate::compare(Comparison::Less, bound));
    gpu::partition3(context.on(&mut encoder), &keys, [&first, &second], &mut out(9), &mut out(10))?;
    gpu::unique(context.on(&mut encoder), &keys, UniqueOutputs::new(&mut out(11), &mut out(12)), UniqueOptions::new())?;
    gpu::randperm(context.on(&mut encoder), &mut out(13), 42)?;
    gpu::sort_with_indices(context.on(&mut encoder), (&keys, &mut out(15)), &mut out(14), ASCENDING)?;
    assert_eq!(device.finish::<u32>(encoder, &buffers.each_ref())?, expected);
    Ok(())
}

fn refusals(device: &Device) -> Outcome {
    let (context, mut encoder, words) =
        (Context::new(&device.device)?, device.encoder(), Vec::from_iter((0..1024u32).rev()));
    let buffer = device.upload(&words);
    let new = |size, usage| {
        device.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    };
    let limit = device.device.limits().max_storage_buffer_binding_size;
    let (vertices, odd, large) = (
        new(1024, wgpu::BufferUsages::VERTEX),
        new(6, wgpu::BufferUsages::STORAGE),
        new(limit + 4, wgpu::BufferUsages::STORAGE),
    );

    let mut sort_into = |mut sorted: View<u32>| {
        gpu::sort(context.on(&mut encoder), (&View::new(&buffer, 256, 128), &mut sorted), ASCENDING)
            .map_err(|error| error.to_string())
    };
    for (sorted, message) in [
        (View::new(&vertices, 0, 128), "usage includes STORAGE"),
        (View::new(&buffer, 3840, 128), "in one of at least 4352"),
        (View::new(&buffer, u64::MAX, 128), "in a buffer of 4096 bytes"),
        (View::new(&buffer, 1028, 128), "not a multiple of 256"),
        (View::new(&buffer, 512, 128), "`sorted keys` overlaps `keys`"),
        (View::new(&buffer, 256, 128), "pass one `&mut` view"),
        (View::new(&buffer, 1024, 127), "has 127 items"),
    ] {
        let error = sort_into(sorted).expect_err(message);
        assert!(error.contains(message), "{error}");
    }
    let error = gpu::sort(context.on(&mut encoder), &mut View::<u8>::whole(&odd), ASCENDING)
        .expect_err("it ends within a word");
    assert!(error.to_string().contains("at least 8"), "{error}");
    let error = gpu::sort(context.on(&mut encoder), &mut View::<u32>::whole(&large), ASCENDING);
    assert!(matches!(error, Err(Error::BindingLimit { argument: "keys", .. })), "{error:?}");
    // The bytes fit a binding, but their order does not.
    let error = gpu::shuffle(context.on(&mut encoder), &mut View::<u8>::new(&large, 0, limit as usize), 0);
    assert!(matches!(error, Err(Error::BindingLimit { argument: "scratch", .. })), "{error:?}");
    assert!(context.pipeline_count() == 0 && device.finish::<u32>(encoder, &[&buffer])? == [words]);
    Ok(())
}

/// Rows of zeros, each with a one in a column of its own kind. The later that column, the earlier the row sorts.
fn wide_slices(device: &Device) -> Outcome {
    const WIDTH: usize = 5000;
    let (context, mut encoder) = (Context::new(&device.device)?, device.encoder());
    let ones = [1024, 4999, 0, 1024, 1023, 4999, 3000];
    let rows =
        device.upload(&Vec::from_iter(ones.iter().flat_map(|&one| (0..WIDTH).map(move |at| u32::from(at == one)))));
    let buffers = [ones.len() * WIDTH, 1, ones.len(), ones.len()].map(|len| device.upload(&vec![0u32; len]));
    let [mut values, mut length, mut inverse, mut counts] = buffers.each_ref().map(View::<u32>::whole);
    let outputs = UniqueOutputs::new(&mut values, &mut length).inverse(&mut inverse).counts(&mut counts);
    let rows = View::<u32>::whole(&rows);
    gpu::unique(
        context.on(&mut encoder),
        &Strided::new(&rows, &[ones.len(), WIDTH])?,
        outputs,
        UniqueOptions::new().axis(0),
    )?;
    let found = device.finish::<u32>(encoder, &buffers.each_ref()[1..])?;
    assert_eq!(found, [vec![5], vec![2, 0, 4, 2, 3, 0, 1], vec![2, 1, 2, 1, 1, 0, 0]]);
    Ok(())
}

/// Equal slices are compared to their ends, which takes more rounds of a loop than Mesa 22's llvmpipe lets a thread have.
fn long_ties(device: &Device) -> Outcome {
    let context = Context::new(&device.device)?;
    for shape @ [len, width] in [[4096, 4096], [2, 1 << 26]] {
        let mut items = vec![0u8; len * width];
        items[len * width - 1] = 1;
        let (rows, values, mut encoder) = (device.upload(&items), device.upload(&items[..2 * width]), device.encoder());
        let buffers = [1, 2].map(|len| device.upload(&vec![0u32; len]));
        let [mut length, mut counts] = buffers.each_ref().map(View::<u32>::whole);
        let (rows, mut values) = (View::<u8>::whole(&rows), View::<u8>::whole(&values));
        let (rows, outputs) =
            (Strided::new(&rows, &shape)?, UniqueOutputs::new(&mut values, &mut length).counts(&mut counts));
        gpu::unique_consecutive(context.on(&mut encoder), &rows, outputs, UniqueOptions::new().axis(0))?;
        assert_eq!(
            device.finish::<u32>(encoder, &buffers.each_ref())?,
            [vec![2], vec![len as u32 - 1, 1]],
            "{shape:?}"
        );
    }
    Ok(())
}

fn bad_offsets_stay_within_the_outputs(device: &Device) -> Outcome {
    const LEN: usize = 20_032;
    let (context, random) = (Context::new(&device.device)?, &mut generator("bad offsets"));
    for count in [2, 3, 9, 400] {
        let words = Vec::from_iter((0..3 * LEN).map(|_| random.u32(..)));
        let offsets = Vec::from_iter((0..count).map(|_| random.i32(-500..LEN as i32 + 500)));
        let (buffer, offsets, mut encoder) = (device.upload(&words), device.upload(&offsets), device.encoder());
        // Every other word of the view is a gap, which a binding does not protect.
        let mut view = View::<u32>::whole(&buffer);
        let mut keys = StridedMut::with_strides(&mut view, &[LEN], &[2])?;
        gpu::segmented_sort(context.on(&mut encoder), &mut keys, &View::<i32>::whole(&offsets), (), ASCENDING)?;
        let after = &device.finish::<u32>(encoder, &[&buffer])?[0];
        assert!((0..3 * LEN).filter(|at| at % 2 == 1 || *at >= 2 * LEN).all(|at| after[at] == words[at]));
    }
    Ok(())
}
