//! Our objects against those of kubectl, kustomize and Helm.

use kube_manifests::Manifest;
use kube_types::Object;

use super::*;

/// Numbers as Pulumi carries them, so that 1 and 1.0 are the same.
fn carried(objects: impl IntoIterator<Item = Value>) -> Vec<pulumi_provider::Value> {
    objects.into_iter().map(Into::into).collect()
}

/// The objects of a text as kubectl reads them, with a label added, since it has no command that
/// only prints.
fn by_kubectl(path: &Path) -> Option<Vec<Value>> {
    let mut kubectl = Command::new(tools::kubernetes().join("kubectl"));
    kubectl
        .env_clear()
        .env("KUBECONFIG", ControlPlane::shared().kubeconfig());
    let printed = kubectl
        .args(["label", "--local", "--output=json", "read=yes", "-f"])
        .arg(path)
        .output()
        .unwrap();
    let mut json = serde_json::Deserializer::from_slice(&printed.stdout);
    json.disable_recursion_limit();
    printed
        .status
        .success()
        .then(|| json.into_iter().map(Result::unwrap).collect())
}

fn by_us(text: &str) -> Option<Vec<Value>> {
    let mut objects = Vec::from_iter(
        Manifest::parse(text, "text")
            .ok()?
            .objects
            .into_iter()
            .map(|it| it.value),
    );
    objects
        .iter_mut()
        .for_each(|object| object.put(&["metadata", "labels", "read"], "yes"));
    Some(objects)
}

#[test]
fn generated_scalars_mean_what_they_mean_to_kubectl() {
    let pieces = "0 0 1 7 8 9 12 007 _ . . e E + - x o b 0x 0o 0b F : ~ y n on Off NO yEs true Null inf nan \
                  2001-12-14 T21:59:43Z = 9223372036854775807 99999999999 e400";
    let pieces: Vec<&str> = pieces.split_whitespace().collect();
    let mut rng = fastrand::Rng::with_seed(6);
    let mut scalar = || {
        (0..rng.usize(1..5))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect::<String>()
    };
    let head = "apiVersion: a.test/v1\nkind: K\nmetadata: {name: k}\nspec:\n";
    let documents = (0..4000).map(|at| match at % 4 {
        0 => format!("{head}  {}: key\n", scalar()),
        _ => format!("{head}  value: {}\n", scalar()),
    });
    let (read, refused): (Vec<_>, Vec<_>) = documents.partition(|text| by_us(text).is_some());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("objects.yaml");
    let theirs =
        by_kubectl(&write(&path, read.join("---\n"))).expect("kubectl to read all that we read");
    assert!(theirs.len() == read.len() && read.len() > 3500);
    for (text, expected) in read.iter().zip(theirs) {
        assert_eq!(carried(by_us(text).unwrap()), carried([expected]), "{text}");
    }
    for text in refused.iter().step_by(refused.len().div_ceil(12)) {
        assert_eq!(by_kubectl(&write(&path, text)), None, "{text}");
    }
}

#[test]
fn the_corpus_means_what_it_means_to_kubectl() {
    let Some(corpus) = testbed::shared("corpus") else {
        return;
    };
    for folder in ["crds", "manifests"] {
        for path in fs::read_dir(corpus.join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let ours = by_us(&fs::read_to_string(&path).unwrap()).unwrap();
            assert!(
                !ours.is_empty() && ours == by_kubectl(&path).unwrap(),
                "{}",
                path.display()
            );
        }
    }
}

/// The children against a program's output, which kubectl reads.
#[track_caller]
fn assert_same(site: &Site, family: &Family, printed: &str) {
    let comparable = |mut object: Value| {
        object.put(&["metadata", "labels", "read"], "yes");
        object.put(&["metadata", "namespace"], "any");
        object.to_string()
    };
    let theirs = by_kubectl(&site.write("printed.yaml", printed)).unwrap();
    let ours = family
        .0
        .iter()
        .map(|child| testbed::exposed(&to_json(child.inputs.clone())));
    let [mut ours, mut theirs] =
        [ours.collect(), theirs].map(|all: Vec<_>| Vec::from_iter(all.into_iter().map(comparable)));
    [&mut ours, &mut theirs]
        .into_iter()
        .for_each(|objects| objects.sort());
    assert!(ours.len() >= 3);
    assert_eq!(ours, theirs);
}

#[test]
fn a_directory_is_what_kustomize_builds() {
    for site in Site::under_each_helm() {
        site.write(
            "base/kustomization.yaml",
            "resources: [map.yaml]\nsecretGenerator: [{name: login, literals: [a=b]}]",
        );
        site.write(
            "base/map.yaml",
            config_map("map") + "data: {mode: '0644', on: 'yes'}",
        );
        site.write(
            "extra/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnamePrefix: x-",
        );
        site.write(
            "overlay/kustomization.yaml",
            "resources: [../base]\ncomponents: [../extra]\nhelmGlobals: {chartHome: ..}\n\
             helmCharts: [{name: shop, releaseName: inflated, skipTests: true, valuesInline: {replicas: 2}}]",
        );
        let mut kustomize = Command::new(tools::kustomize());
        kustomize.args([
            "build",
            "overlay",
            "--load-restrictor=LoadRestrictionsNone",
            "--enable-helm",
            "--helm-command",
        ]);
        kustomize
            .arg(&site.helm)
            .env_clear()
            .env("HOME", site.plugin.dir())
            .current_dir(site.plugin.dir());
        assert_same(
            &site,
            &site
                .construct(DIRECTORY, json!({"directory": "overlay"}))
                .unwrap(),
            &output(&mut kustomize),
        );
    }
}

#[test]
fn a_chart_is_what_helm_renders() {
    for site in Site::under_each_helm() {
        site.write("shop/crds/coupons.yaml", coupons().1);
        site.write(
            "values.yaml",
            "greeting: \"tab\\t, \\u2028, \\x85, é and {{ braces }}\"\noptional: ~\nbytes: 0x1000000\n",
        );
        let family = site
            .construct(
                CHART,
                json!({"chart": "./shop", "valueYamlFiles": [file_asset("values.yaml")]}),
            )
            .unwrap();
        let printed = site.helm(&[
            "template",
            "app",
            "./shop",
            "-f",
            "values.yaml",
            "--include-crds",
            "--no-hooks",
            "--validate",
        ]);
        assert_same(&site, &family, &printed);
    }
}

#[test]
fn kubectl_s_kustomize_inflates_charts_under_each_helm() {
    let path = tools::kubernetes();
    let inflated = [tools::helm(), tools::helm3(), tools::helm4()].map(|helm| {
        let plugin = Plugin::launch(Which::Ours, ControlPlane::shared().kubeconfig(), |it| {
            it.env("PATH", &path).env("PULUMI_K8S_HELM_PATH", &helm);
            it.env("PULUMI_K8S_KUSTOMIZE_HELM", "true");
        });
        plugin.configure(json!({})).unwrap();
        let file = |name: &str, text: &str| write(&plugin.dir().join(name), text);
        // With no version given, Helm assumes a recent Kubernetes.
        let metadata = "{apiVersion: v2, name: a, version: 1.0.0, kubeVersion: '>=1.30'}";
        file("app/charts/a/Chart.yaml", metadata);
        file("app/charts/a/values.yaml", "name: default");
        let map = config_map("{{ .Values.name }}");
        file("app/charts/a/templates/map.yaml", &map);
        let charts = "helmCharts: [{name: a, releaseName: a, valuesInline: {name: given}}]";
        file("app/kustomization.yaml", charts);
        let arguments = json!({"directory": "app"});
        let built = plugin.invoke("kubernetes:kustomize:directory", &arguments);
        built.unwrap()["result"][0]["metadata"]["name"].clone()
    });
    assert_eq!(inflated, ["given"; 3]);
}
