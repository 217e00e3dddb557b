// Writes the grid that has the tiles of a long prefix, so that a short one in a large array starts few workgroups.

@compute @workgroup_size(THREADS)
fn main() {
    let tiles = select(0u, (offset(0u) + TILE - 1u) / TILE, offset(0u) > params.longest);
    grid_set(0u, vec4(min(tiles, params.width), (tiles + params.width - 1u) / params.width, 1u, 0u));
}
