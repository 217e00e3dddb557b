// Whether two keys tell their slices apart. `slices` is the input.

fn differ(key: vec4<u32>, other: vec4<u32>) -> bool {
    return !is_equal(image_of(key), image_of(other)) | ((params.equal_nan == 0u) & is_nan(key));
}

fn differ_at(a: u32, b: u32, column: u32) -> bool {
    return differ(slices_get(a * params.width + column), slices_get(b * params.width + column));
}
