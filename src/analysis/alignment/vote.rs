//! Combines the heads into one alignment, with no gold links and no knowledge of the model.
//!
//! Words mostly translate one to one, so a link should hold both ways. Its *mutual weight* is the attention that the
//! target word gives to the source word, times the target word's share of all that the source word gets. A head's
//! *fit* is the sum of those. It is low for a head that is diffuse, stares at one word, or rests on special tokens.
//!
//! Some heads look at the word that is about to be translated, and others at the one that just was. With its rows
//! labelled wrongly, a head is off by one: a word at the edge goes without, and the pieces of a word disagree. So each
//! head votes under the labelling that fits better, and counts by how much better. One that follows no word has
//! nothing to lose either way, and counts for little.

/// The share of the average source word's votes that is added to each word's before dividing by them. Without it,
/// the one vote for a word that nothing translates would count as much as any.
const SMOOTHING: f32 = 0.25;

/// Each head has a map of target words x source words under both labellings. So has the result.
pub(super) fn tally<'a>(heads: impl Iterator<Item = [&'a [f32]; 2]>, targets: usize, sources: usize) -> Vec<f32> {
    let mut votes = vec![0.0; targets * sources];
    for maps in heads {
        let mutual = maps.map(|map| mutual_weights(map, sources));
        let [one_fit, other_fit] = mutual.each_ref().map(|weights| weights.iter().sum::<f32>());
        let better = &mutual[usize::from(other_fit > one_fit)];
        // Even if no head has a preference, there must be votes.
        let margin = (one_fit - other_fit).abs().max(f32::EPSILON);
        votes.iter_mut().zip(better).for_each(|(vote, weight)| *vote += margin * weight);
    }
    // A source word that draws votes from everywhere is no word's translation.
    let received = column_sums(&votes, sources);
    let added = SMOOTHING * received.iter().sum::<f32>() / sources as f32;
    votes.iter().zip(received.iter().cycle()).map(|(vote, received)| share(*vote, received + added)).collect()
}

fn mutual_weights(map: &[f32], sources: usize) -> Vec<f32> {
    let received = column_sums(map, sources);
    map.iter().zip(received.iter().cycle()).map(|(&weight, &received)| weight * share(weight, received)).collect()
}

fn column_sums(map: &[f32], columns: usize) -> Vec<f32> {
    let mut sums = vec![0.0; columns];
    for row in map.chunks(columns) {
        sums.iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell);
    }
    sums
}

fn share(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
