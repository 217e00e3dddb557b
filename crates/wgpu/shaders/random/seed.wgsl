// Makes the generator's key from the seed, and after it the twelve words of the lazy permutation's rounds.

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
    let seed = select(vec2(params.seed_low, params.seed_high), seed_get(0u).xy, HAS_SEED);
    let key = philox(seed, vec4(params.n_low, params.n_high, 0u, params.purpose));
    if thread < 4u {
        generator_set(thread, select(philox(key.xy, vec4(thread - 1u, 0u, 0u, 0u)), key, thread == 0u));
    }
}
