//! The vectors that are in memory, at one byte a number, and how similar they are to another.

use std::collections::HashMap;

/// The place of a vector in [`Vectors`].
#[derive(Clone, Copy)]
pub struct Row(u32);

pub struct Vectors {
    dimensions: usize,
    numbers: Vec<i8>,
    lengths: Vec<f32>,
    /// The row of each text, by its hash.
    rows: HashMap<u64, Row>,
}

impl Vectors {
    pub fn new(dimensions: usize) -> Self {
        Self { dimensions, numbers: Vec::new(), lengths: Vec::new(), rows: HashMap::new() }
    }

    pub fn insert(&mut self, hash: u64, vector: &[u8]) {
        self.rows.entry(hash).or_insert_with(|| {
            let start = self.numbers.len();
            self.numbers.extend(vector.iter().map(|byte| byte.cast_signed()));
            self.lengths.push(length(&self.numbers[start..]));
            Row(self.lengths.len() as u32 - 1)
        });
    }

    pub fn row(&self, hash: u64) -> Option<Row> {
        self.rows.get(&hash).copied()
    }

    /// The vector at `row` and its length, unless it is all zeros.
    fn get(&self, Row(row): Row) -> Option<(&[i8], f32)> {
        let (start, length) = (row as usize * self.dimensions, self.lengths[row as usize]);
        (length > 0.0).then(|| (&self.numbers[start..start + self.dimensions], length))
    }

    /// The cosine of the angle between `target` and the vector at `row`, unless that is all zeros.
    pub fn similarity(&self, row: Row, target: &Target) -> Option<f32> {
        let (vector, length) = self.get(row)?;
        let products =
            vector.iter().zip(&target.numbers).map(|(&a, &b)| i32::from(a) * i32::from(b));
        // The sum cannot overflow, and a check for that would prevent vector instructions.
        Some(products.fold(0, i32::wrapping_add) as f32 / (length * target.length))
    }

    /// The mean direction of the vectors at `rows`.
    pub fn mean(&self, rows: impl Iterator<Item = Row>) -> Option<Target> {
        let mut sums = vec![0.0; self.dimensions];
        for (vector, length) in rows.filter_map(|row| self.get(row)) {
            sums.iter_mut()
                .zip(vector)
                .for_each(|(sum, &number)| *sum += f32::from(number) / length);
        }
        let largest = sums.iter().fold(f32::MIN_POSITIVE, |most, sum| most.max(sum.abs()));
        Target::new(&Vec::from_iter(sums.iter().map(|sum| (sum / largest * 127.0).round() as i8)))
    }
}

/// A vector to compare many others with.
pub struct Target {
    /// These are widened once, because processors multiply 16-bit numbers in bulk.
    numbers: Vec<i16>,
    length: f32,
}

impl Target {
    /// Returns `None` if `vector` is all zeros.
    pub fn new(vector: &[i8]) -> Option<Self> {
        let (numbers, length) =
            (vector.iter().map(|&number| number.into()).collect(), length(vector));
        (length > 0.0).then_some(Self { numbers, length })
    }
}

fn length(vector: &[i8]) -> f32 {
    let squares = vector.iter().map(|&number| i32::from(number) * i32::from(number));
    (squares.fold(0, i32::wrapping_add) as f32).sqrt()
}
