//! A Release ends the same under each Helm.

use super::releases::with;
use super::takeovers::listing;
use super::*;

const OBJECTS: &str = r#"apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports:
  - port: 80 # plain
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: script
  annotations:
    note: 'plain'
data:
  stripped: |-
    no line end
  run: |
    echo plain
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hook
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  run: |
    echo plain
---
apiVersion: v1
kind: Secret
metadata:
  name: key
stringData:
  key: |-
    plain
"#;

impl Site {
    fn post_rendered(&self, body: &str) -> Value {
        self.write("list/templates/more.yaml", OBJECTS);
        let program = script(&self.plugin.dir().join("post render"), body);
        with(listing(json!([])), json!({"postrender": program}))
    }
}

#[test]
fn a_post_renderer_gets_the_same_input_under_each_helm_and_no_hook() {
    let inputs = Site::under_each_helm()
        .map(Site::with_list_chart)
        .map(|site| {
            let inputs = site.post_rendered("tee seen | sed s/plain/fancy/");
            let mut release = site.release();
            for inputs in [&inputs, &with(inputs.clone(), json!({"timeout": 99}))] {
                release.up(inputs).unwrap();
                let script = json!({"stripped": "no line end", "run": "echo fancy\n"});
                assert_eq!(site.data_of("script"), Some(script));
                assert_eq!(site.data_of("hook"), Some(json!({"run": "echo plain\n"})));
            }
            fs::read_to_string(site.plugin.dir().join("seen")).unwrap()
        });
    assert!(!inputs[0].contains("hook"), "{}", inputs[0]);
    assert_eq!([&inputs[1], &inputs[2]], [&inputs[0]; 2]);
}

#[test]
fn helm_4_stops_at_a_post_renderer_that_fails_or_makes_a_hook() {
    let site = Site::with(tools::helm4(), json!({})).with_list_chart();
    for (body, expected) in [
        ("echo out of ink >&2; exit 1", "out of ink"),
        (
            "sed 's|note: .*|helm.sh/hook: pre-install|'",
            "Use Helm 3.20.2",
        ),
    ] {
        let inputs = site.post_rendered(body);
        assert_says(refusal(site.release().up(&inputs)), &[expected]);
        assert_eq!(site.data_of("hook"), None);
    }
}
