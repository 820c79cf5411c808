//! Logging in by answering prompts. OpenSSH asks only through PAM, which needs real accounts, so
//! this host is ours.

use std::sync::Arc;

use russh::server::{self, Auth, Config, Msg, Response, Session};
use russh::{Channel, ChannelId};
use serde_json::{Value, json};
use testbed::block_on;

use crate::CANARY;
use crate::sshd::Sshd;

/// Asks two questions, and then says that every command succeeds.
struct Quiz;

impl server::Handler for Quiz {
    type Error = russh::Error;

    async fn auth_keyboard_interactive<'a>(
        &'a mut self,
        _: &str,
        _: &str,
        response: Option<Response<'a>>,
    ) -> Result<Auth, Self::Error> {
        let prompts = vec![("Password:".into(), false), ("Again:".into(), false)].into();
        Ok(match response.map(Vec::from_iter) {
            None => Auth::Partial {
                name: "".into(),
                instructions: "".into(),
                prompts,
            },
            Some(answers) if answers == [CANARY; 2] => Auth::Accept,
            Some(_) => Auth::reject(),
        })
    }

    async fn channel_open_session(
        &mut self,
        _: Channel<Msg>,
        reply: server::ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        reply.accept().await;
        Ok(())
    }

    async fn exec_request(
        &mut self,
        channel: ChannelId,
        _: &[u8],
        session: &mut Session,
    ) -> Result<(), Self::Error> {
        session.exit_status_request(channel, 0)?;
        session.close(channel)
    }
}

/// Serves one connection, and gives the `connection` for it.
pub fn quizzing_host() -> Value {
    let mut config = Config::default();
    config
        .keys
        .push(russh::keys::decode_secret_key(&Sshd::start("").read("host"), None).unwrap());
    let port = block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            server::run_stream(Arc::new(config), listener.accept().await?.0, Quiz)
                .await?
                .await
        });
        port
    });
    json!({"host": "127.0.0.1", "port": port, "password": CANARY, "dialErrorLimit": 0, "perDialTimeout": 0})
}
