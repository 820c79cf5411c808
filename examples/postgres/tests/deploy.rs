//! The provider under the real CLI, against a real PostgreSQL.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use testbed::tools::Tool;
use testbed::{Stack, typescript};

const PROVIDER: &str = env!("CARGO_BIN_EXE_pulumi-resource-postgres");
const PASSWORD: &str = "admin-7f3a9";

/// A server that listens only on a socket in its own folder.
struct Postgres(TempDir);

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

impl Postgres {
    fn start() -> Self {
        let server = Self(tempfile::tempdir().unwrap());
        let dir = server.0.path();
        std::fs::write(dir.join("password"), PASSWORD).unwrap();
        let login = [
            "--username=postgres",
            "--pwfile=password",
            "--auth=scram-sha-256",
        ];
        run(server
            .tool("initdb")
            .args(login)
            .args(["--no-sync", "--no-locale"]));
        let options = format!("-F -c log_connections=on -h '' -k '{}'", dir.display());
        run(server
            .tool("pg_ctl")
            .args(["start", "--log=log", "-o", &options]));
        server
    }

    /// PostgreSQL does not run as root, so root runs it as `nobody` in a user namespace.
    fn tool(&self, name: &str) -> Command {
        let program = Tool::Postgres.bin().join(name);
        let mut command = Command::new(&program);
        if rustix::process::getuid().is_root() {
            command = Command::new("unshare");
            command
                .args(["--map-user=65534", "--map-group=65534"])
                .arg(program);
        }
        let dir = self.0.path();
        command
            .current_dir(dir)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
            .env("PGDATA", dir.join("data"))
            .env("PGHOST", dir);
        command
    }

    fn sql_as(&self, user: &str, password: &str, database: &str, sql: &str) -> String {
        let mut psql = self.tool("psql");
        psql.env("PGPASSWORD", password);
        run(psql.args(["-XAt", "-U", user, "-d", database, "-c", sql]))
    }

    fn sql(&self, sql: &str) -> String {
        self.sql_as("postgres", PASSWORD, "postgres", sql)
    }

    /// How many times the administrator has logged in.
    fn logins(&self) -> usize {
        let log = std::fs::read_to_string(self.0.path().join("log")).unwrap();
        log.matches("connection authorized: user=postgres ").count()
    }

    fn serving(&self, stack: Stack) -> Stack {
        stack.link_plugin("postgres", env!("CARGO_PKG_VERSION"), Path::new(PROVIDER));
        stack
            .without_plugin()
            .with_env("PGHOST", self.0.path())
            .with_env("PGPASSWORD", PASSWORD)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.tool("pg_ctl")
            .args(["stop", "--mode=immediate"])
            .output()
            .ok();
    }
}

#[test]
fn a_role_and_its_database_are_made_mended_and_dropped_from_yaml() {
    let server = Postgres::start();
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("yaml");
    let mut stack = server.serving(Stack::from_dir("/dev/null", project));
    stack.set_env("PGPASSWORD", "wrong");
    stack
        .up_fails()
        .assert_mentions("password authentication failed");
    stack.set_env("PGPASSWORD", PASSWORD);
    stack.up();

    let outputs = stack.outputs();
    let [user, password, database] =
        ["user", "password", "database"].map(|key| outputs[key].as_str().unwrap());
    assert!(user.starts_with("app_"), "{user}");
    assert_eq!(
        server.sql_as(user, password, database, "SELECT current_user"),
        user
    );
    assert!(!stack.export().to_string().contains(password));

    server.sql(&format!("ALTER ROLE {user} CONNECTION LIMIT 9"));
    server.sql(&format!("ALTER DATABASE {database} OWNER TO postgres"));
    stack.refresh();
    stack.up();
    let owners_limit = format!(
        "SELECT rolconnlimit FROM pg_roles r JOIN pg_database ON datdba = r.oid \
         WHERE datname = '{database}'"
    );
    assert_eq!(server.sql(&owners_limit), "5");
    assert_eq!(stack.outputs(), outputs);

    stack.destroy();
    let left = server.sql("SELECT count(*) FROM pg_roles WHERE rolname LIKE 'app%'");
    assert_eq!(left, "0");
}

#[test]
fn a_role_is_imported_and_replaced_under_its_own_name_from_python() {
    let server = Postgres::start();
    server.sql(r#"CREATE ROLE "old; ""one""" CONNECTION LIMIT 3"#);
    let program = r#"
        import pulumi
        import pulumi_postgres as postgres

        name = 'old; "one"'
        options = pulumi.ResourceOptions(import_=name)
        role = postgres.Role("old", name=name, connection_limit=3, opts=options)
        pulumi.export("password", role.password)
    "#;
    let mut stack = server.serving(Stack::python("/dev/null", program));
    stack.write("schema.json", run(stack.command(PROVIDER).arg("schema")));
    stack.add_python_sdk("schema.json");
    stack.up();
    assert_eq!(stack.resource("old")["id"], r#"old; "one""#);

    stack.edit(
        "__main__.py",
        "import_=name",
        "replace_on_changes=['connectionLimit']",
    );
    stack.edit("__main__.py", "limit=3", "limit=4");
    stack.up();
    let outputs = stack.outputs();
    let password = outputs["password"].as_str().unwrap();
    let limit = "SELECT rolconnlimit FROM pg_roles WHERE rolname = current_user";
    assert_eq!(
        server.sql_as(r#"old; "one""#, password, "postgres", limit),
        "4"
    );
}

#[test]
fn many_roles_share_a_pool_of_connections_from_typescript() {
    let server = Postgres::start();
    let stack = server.serving(Stack::empty("/dev/null"));
    stack.write("schema.json", run(stack.command(PROVIDER).arg("schema")));
    typescript::add_sdk(&stack, "postgres");
    let outputs = typescript::up(
        &stack,
        r#"
        import * as postgres from "@pulumi/postgres";

        const roles = Array.from({ length: 12 }, (_, n) => new postgres.Role(`team${n}`));
        export const user = roles[0].name;
        export const password = roles[0].password;
        export const database = new postgres.Database("orders", { owner: user }).name;
        "#,
    );
    let logins = server.logins();
    assert!((1..=4).contains(&logins), "{logins} logins");

    let [user, password, database] =
        ["user", "password", "database"].map(|key| outputs[key]["value"].as_str().unwrap());
    assert!(user.starts_with("team0_"), "{user}");
    assert_eq!(outputs["user"]["secret"], false);
    assert_eq!(outputs["password"]["secret"], true);
    let teams = "SELECT count(*) FROM pg_roles WHERE rolname LIKE 'team%'";
    assert_eq!(server.sql_as(user, password, database, teams), "12");
}
