//! Values under keys, beside statics.

use crate::board::{MEDIA, Memory, Program, cut_everywhere, isolated, say};
use crate::persist::storage::{Error, get, remove, set};
use crate::persist::{self, Var};

const KEYS: [&str; 10] =
    ["", "a", "b", "count", "four", "four\0", "größe", "x", "y", "a key of some length"];

#[test]
fn a_cut_anywhere_leaves_each_key_its_old_value_or_its_new() {
    /// Each value says how far its key has got, so this goes on from wherever it was cut.
    fn count_up() {
        for round in 1..4_u32 {
            for (index, key) in (0..).zip(KEYS) {
                let [done, check, own] = get(key).unwrap().unwrap_or([0, !0, index]);
                assert!(check == !done && own == index && done >= round - 1, "{key}");
                if done < round {
                    set(key, &[round, !round, index]).unwrap();
                }
            }
            set("passing", &[7_u8; 21]).unwrap();
            assert!(remove("passing"));
        }
        say(KEYS.map(|key| get::<[u32; 3]>(key).unwrap().unwrap()[0]));
    }
    isolated(|| {
        for blank in MEDIA.map(Memory::blank) {
            let program = Program::new(1, count_up);
            assert_eq!(blank.clone().boot(program).ok(), [format!("{:?}", [3; 10])]);
            assert!(cut_everywhere(&blank, program, |_| ()).first > 30);
        }
    });
}

#[test]
fn keys_outlast_a_redeploy_keep_their_types_and_say_when_the_store_is_full() {
    static COUNT: Var<u32> = Var::new("count", || 0);
    fn first() {
        set("count", &5_u32).unwrap();
        persist::run("counter", |task| task.transaction(|tx| COUNT.set(tx, 9)));
        let fits = |index: &u32| set(&index.to_string(), &[*index; 50]).is_ok();
        let kept = (0..).take_while(fits).count();
        assert_eq!(set("count", &[0_u32; 50]), Err(Error::Full));
        assert!(kept > 2 && (0..kept).all(|index| remove(&index.to_string())));
    }
    fn second() {
        say((get::<u32>("count"), get::<i32>("count"), get::<u32>("0"), remove("0")));
        persist::run("counter", |task| say(task.transaction(|tx| COUNT.get(tx))));
        (0..500).for_each(|round| set("count", &[round; 20]).unwrap());
        say(get::<[i32; 20]>("count").map(|value| value.map(|all| all[19])));
    }
    isolated(|| {
        for mut memory in MEDIA.map(Memory::blank) {
            memory.boot(Program::new(1, first)).ok();
            let said = memory.boot(Program::new(2, second)).ok();
            assert_eq!(
                said,
                ["(Ok(Some(5)), Err(OtherType), Ok(None), false)", "9", "Ok(Some(499))"]
            );
        }
    });
}
