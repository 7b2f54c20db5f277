//! A rollout and its rollback, while networks fail, boards lose power and the server is killed.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use tussock_api::Uuid;
use tussock_api::fleet::{Fleet, Selection};
use tussock_api::release::Release;
use tussock_api::rollout::{Gates, NewRollout, Rollback, Rollout, Scope, TargetPage, TargetState};
use tussock_system::operator::{await_boards, await_rollout, eventually, two_releases};
use tussock_system::swarm::Happening::{Confirmed, PowerCut, Received, Stored, Tried, Undone};
use tussock_system::swarm::{Cut, Happening, Plan, SUMMARY_MS, Swarm};
use tussock_system::{Client, Service};
use tussock_wire::trace::payload::Retreat;

struct Strength {
    boards: u32,
    waves: [u32; 2],
    /// On one board. Each may cost an order, and the server gives up after five.
    cuts: usize,
    /// The longest outage of an agent, and the longest time until the next of any.
    outage_ms: u64,
    lull_ms: u64,
}

const SAMPLE: Strength =
    Strength { boards: 40, waves: [1, 4], cuts: 2, outage_ms: 1000, lull_ms: 4000 };
const FULL: Strength =
    Strength { boards: 500, waves: [5, 50], cuts: 3, outage_ms: 4000, lull_ms: 1500 };

struct Storm {
    swarm: Swarm,
    client: Client,
    strength: Strength,
    random: Rng,
}

/// `TUSSOCK_SEED` chooses other cuts and outages. Where they fall among the server's steps is up to the machine.
#[tokio::test(flavor = "multi_thread")]
async fn every_board_converges_and_none_installs_twice_whatever_fails() {
    let strength = if crate::project::is_soak() { FULL } else { SAMPLE };
    let Strength { boards, waves, .. } = strength;
    let seed = std::env::var("TUSSOCK_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut service = Service::start(&[]).await.unwrap();
    let client = Client::guest(&service.url).await.unwrap();
    let [old, new] = two_releases(&client).await.unwrap();
    let plan = Plan { boards: boards as usize, boards_per_agent: boards as usize / 10, seed };
    let swarm = Swarm::start(&client, old.build, &plan).await.unwrap();
    await_boards(&client, plan.boards).await.unwrap();
    let mut storm = Storm { swarm, client, strength, random: Rng::with_seed(!seed) };

    // A package is written in blocks of 32 bytes, between a few records of the journal.
    let package = new.components.iter().find(|it| it.name == "display").unwrap().bytes;
    storm.plan_cuts(package / 32 + 16);
    let scope = Scope { release: new.id, select: Selection::default(), only: None };
    let gates = Gates { silence_seconds: 600, ..Gates::default() };
    let start = NewRollout { scope, waves: waves.into(), soak_seconds: 1, gates, request: None };
    let rollout = storm.post("/rollouts", &start).await;
    // Once as the second wave's first package is being written, and once in the last wave's trials.
    let is_stored: fn(&Happening) -> bool = |it| matches!(it, Stored(_));
    let kills = [(is_stored, waves[0]), (|it| *it == Tried, waves[0] + waves[1])];
    let diaries = storm.weather(&mut service, rollout.id, &kills).await;
    storm.check(&new, rollout.id, &diaries).await;
    for diary in &diaries {
        let stored: u32 =
            diary.iter().map(|it| if let Stored(bytes) = it { *bytes } else { 0 }).sum();
        // Its hash is stored behind it.
        let copy = package.next_multiple_of(32) + 32;
        assert!((copy..=copy * (1 + count(diary, PowerCut))).contains(&stored), "{diary:?}");
    }
    let is_torn = |pair: &[Happening]| matches!(pair, [Stored(_), PowerCut]);
    assert!(diaries.iter().any(|diary| diary.windows(2).any(is_torn)));

    storm.plan_cuts(8);
    let back = Rollback { component: "display".to_owned() };
    let back = storm.post(&format!("/rollouts/{}/rollback", rollout.id), &back).await;
    let diaries = storm.weather(&mut service, back.id, &[(|it| *it == Tried, 0)]).await;
    storm.check(&old, back.id, &diaries).await;
    for diary in diaries {
        assert!(!diary.iter().any(|it| matches!(it, Received(_) | Stored(_))), "{diary:?}");
    }
}

fn count(diary: &[Happening], wanted: Happening) -> u32 {
    diary.iter().filter(|it| **it == wanted).count() as u32
}

/// The server is killed once more than that many boards have had that happen.
type Kill = (fn(&Happening) -> bool, u32);

impl Storm {
    async fn post(&self, path: &str, body: &impl serde::Serialize) -> Rollout {
        self.client.post(path, body).await.unwrap().json().await.unwrap()
    }

    /// Half of the boards get cuts, in an update of about that many writes and erases.
    fn plan_cuts(&mut self, operations: u32) {
        let random = &mut self.random;
        self.swarm.each(|seat| {
            let cuts = if random.bool() { random.usize(1..=self.strength.cuts) } else { 0 };
            let cut = |_| match random.bool() {
                true => Cut::InFlash(random.u32(..operations)),
                false => Cut::InTrial { after_ms: random.u64(..2000) },
            };
            seat.board.cuts = (0..cuts).map(cut).collect();
        });
    }

    /// Sees a rollout through, and gives what each board went through in it.
    async fn weather(
        &mut self,
        service: &mut Service,
        rollout: Uuid,
        kills: &[Kill],
    ) -> Vec<Vec<Happening>> {
        let (swarm, random) = (&self.swarm, &mut self.random);
        let boards_with = |wanted: &dyn Fn(&Happening) -> bool| {
            swarm.each(|seat| u32::from(seat.board.diary.iter().any(wanted))).iter().sum::<u32>()
        };
        let outages = async {
            loop {
                let outage = Duration::from_millis(random.u64(..self.strength.outage_ms));
                swarm.disconnect(random, outage);
                tokio::time::sleep(Duration::from_millis(random.u64(..self.strength.lull_ms)))
                    .await;
            }
        };
        let course = async {
            for (happening, boards) in kills {
                let is_due = async || Ok((boards_with(happening) > *boards).then_some(()));
                if eventually(Duration::from_millis(5), is_due).await.is_err() {
                    panic!("it stalled: {:?}", await_rollout(&self.client, rollout).await);
                }
                service.kill().unwrap();
                assert!(
                    boards_with(&|it| *it == Confirmed) < self.strength.boards,
                    "it was already over"
                );
                service.restart().await.unwrap();
            }
            await_rollout(&self.client, rollout).await.unwrap();
            // An order too many would come now.
            tokio::time::sleep(Duration::from_millis(SUMMARY_MS)).await;
        };
        tokio::select! {
            () = course => {}
            never = outages => never,
        }
        swarm.each(|seat| {
            seat.board.steady_power();
            std::mem::take(&mut seat.board.diary)
        })
    }

    async fn check(&self, release: &Release, rollout: Uuid, diaries: &[Vec<Happening>]) {
        let boards = self.strength.boards;
        let wanted = release.components.iter().map(|it| (it.name.clone(), it.hash.clone()));
        let wanted = BTreeMap::from_iter(wanted);
        for contents in self.swarm.each(|seat| seat.board.flash_contents()) {
            assert_eq!(contents.as_ref(), Some(&wanted));
        }
        let path = format!("/rollouts/{rollout}/targets?limit=1000");
        let TargetPage { total, mut targets } = self.client.get(&path).await.unwrap();
        assert_eq!((total, targets.len()), (boards, diaries.len()));
        targets.sort_by(|a, b| a.name.cmp(&b.name));
        for (target, diary) in targets.iter().zip(diaries) {
            let (cuts, undone) = (count(diary, PowerCut), count(diary, Undone(Retreat::Reset)));
            let confirmed = diary.iter().position(|it| *it == Confirmed).unwrap();
            let story = format!("{target:?} went through {diary:?}");
            assert!(diary[confirmed + 1..].iter().all(|it| *it == PowerCut), "{story}");
            assert!(count(diary, Tried) <= 1 + undone && undone <= cuts, "{story}");
            assert!((1..=1 + cuts).contains(&target.attempts), "{story}");
        }
        let all = diaries.concat();
        let [cuts, trials] = [PowerCut, Tried].map(|wanted| count(&all, wanted));
        eprintln!("{boards} boards had {cuts} power cuts and {trials} trials");
        assert!(trials > boards, "no trial was cut");

        let rollout: Rollout = self.client.get(&format!("/rollouts/{rollout}")).await.unwrap();
        let in_waves: u32 = rollout.waves.iter().flat_map(|wave| wave.counts.values()).sum();
        let in_all: u32 = rollout.counts.values().sum();
        assert_eq!([rollout.counts[&TargetState::Passed], in_waves, in_all], [boards; 3]);
        let fleet: Fleet = self.client.get("/fleet").await.unwrap();
        assert_eq!((fleet.boards, fleet.behind, fleet.failed), (boards, 0, 0));
        let in_field = fleet.versions.into_iter();
        let in_field = in_field.map(|it| (it.name, it.version.map(|it| it.hash), it.boards));
        let everywhere = wanted.into_iter().map(|(name, hash)| (name, Some(hash), boards));
        assert_eq!(Vec::from_iter(in_field), Vec::from_iter(everywhere));
    }
}
