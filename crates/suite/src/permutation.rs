//! The random permutations, written down plainly from their definition in `docs/random.md`.

use std::cmp::Ordering;

/// Philox4x32-10.
pub fn philox(mut key: [u32; 2], mut counter: [u32; 4]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let (p, q) = (u64::from(a) * 0xD251_1F53, u64::from(c) * 0xCD9E_8D57);
        counter = [high(q) ^ b ^ key[0], q as u32, high(p) ^ d ^ key[1], p as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    counter
}

fn high(x: u64) -> u32 {
    (x >> 32) as u32
}

/// The random words of the permutations of one length and seed.
#[derive(Clone, Copy, Debug)]
pub struct Words {
    n: u64,
    key: [u32; 2],
    bits: u32,
}

impl Words {
    /// For `randperm`. Each word keeps its top `bits`, which are all 32 but in tests of ties.
    pub fn exact(n: u64, seed: u64, bits: u32) -> Self {
        Self { bits, ..Self::new(n, seed, 1) }
    }

    fn new(n: u64, seed: u64, purpose: u32) -> Self {
        let [first, second, ..] = philox([seed as u32, high(seed)], [n as u32, high(n), 0, purpose]);
        Self { n, key: [first, second], bits: 32 }
    }

    /// Word `j` of item `t`.
    pub fn word(self, t: u64, j: u32) -> u32 {
        philox(self.key, [(t / 4) as u32, high(t / 4), j, 0])[t as usize % 4] >> (32 - self.bits)
    }

    /// The order of the numbers `a` and `b` in a row: that of the first words in which they differ.
    pub fn compare(self, row: u64, a: u64, b: u64) -> Ordering {
        let key = |number: u64| (0..).map(move |j| self.word(row * self.n + number, j));
        if a == b { Ordering::Equal } else { key(a).cmp(key(b)) }
    }

    /// One row of `randperm`.
    pub fn permutation(self, row: u64) -> Vec<u64> {
        let mut numbers: Vec<_> = (0..self.n).map(|number| (self.word(row * self.n + number, 0), number)).collect();
        numbers.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| self.compare(row, a.1, b.1)));
        numbers.into_iter().map(|(_, number)| number).collect()
    }
}

/// The number at each position of `lazy_randperm`.
pub fn lazy(n: u64, seed: u64) -> impl Fn(u64) -> u64 {
    let words = Words::new(n, seed, 2);
    let keys: Vec<_> = (0..12).map(|round| words.word(round, 0)).collect();
    let a = (4..).map(|bits| 1u128 << bits).find(|a| a * a >= n.into()).expect("they grow") as u64;
    let b = n.div_ceil(a).max(16);
    let step = |key: u32, half: u64, modulus: u64| {
        let x = half as u32 ^ key;
        let x = (x ^ x >> 16).wrapping_mul(0x85EB_CA6B);
        let x = (x ^ x >> 13).wrapping_mul(0xC2B2_AE35);
        (u64::from(x ^ x >> 16) * modulus) >> 32
    };
    move |mut x| loop {
        let (mut h, mut l) = (x / a, x % a);
        for pair in keys.chunks(2) {
            l = (l + step(pair[0], h, a)) % a;
            h = (h + step(pair[1], l, b)) % b;
        }
        x = h * a + l;
        if x < n {
            return x;
        }
    }
}
