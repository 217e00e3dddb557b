// Slices in the order that puts equal ones side by side. `order` has their positions in the input. `slices` is the input,
// or with IS_REORDERED a copy in that order.

fn position_of(place: u32) -> u32 {
    return select(place, order_get(place).x, HAS_ORDER);
}

fn slice_item(place: u32, column: u32) -> vec4<u32> {
    return slices_get(select(position_of(place), place, IS_REORDERED == 1u) * params.width + column);
}
