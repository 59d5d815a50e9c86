//! Stands in front of a real Prometheus, and departs from its API as another store does.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use super::Store;
use crate::api_server::http::{Request, Response};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Front {
    /// Refuses any parameter that Prometheus lacks.
    Google,
    /// Rounds a range's start and end down to a multiple of its step.
    ThanosFrontend,
    /// Has a limit that half a day's chunks pass.
    ThanosLimit,
    /// Gives label values in lower case.
    Azure,
    /// Has no series of this name.
    Without(&'static str),
}

type Form = BTreeMap<String, String>;

impl Front {
    /// Returns its URL. It serves until the tests end.
    pub fn before(self, store: &Store) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let store = store.url.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                if let Some(request) = Request::read(&connection) {
                    let mut form = request.query;
                    form.extend(form_urlencoded::parse(&request.body).into_owned());
                    let _ = self
                        .answer(&format!("{store}{}", request.path), form)
                        .send(&connection);
                }
            }
        });
        url
    }

    fn answer(self, url: &str, mut form: Form) -> Response {
        let number = |name: &str| {
            form.get(name)
                .map_or(0.0, |text| text.parse::<f64>().unwrap())
        };
        let (start, end, step) = (number("start"), number("end"), number("step"));
        let known = ["query", "time", "start", "end", "step", "timeout"];
        let unknown = form.keys().find(|name| !known.contains(&name.as_str()));
        match (self, unknown) {
            (Self::Google, Some(name)) => {
                let message = format!("Invalid JSON payload received. Unknown name {name:?}");
                let error = json!({"code": 400, "message": message, "status": "INVALID_ARGUMENT"});
                return Response::new(400, json!({"error": error}).to_string());
            }
            (Self::ThanosLimit, _) if end - start > 13.0 * 3600.0 => {
                let error = "exceeded chunks limit: limit 9 violated (got 10)";
                let reply = json!({"status": "error", "errorType": "execution", "error": error});
                return Response::new(422, reply.to_string());
            }
            (Self::ThanosFrontend, _) if step > 0.0 => {
                for (name, time) in [("start", start), ("end", end)] {
                    form.insert(name.to_owned(), ((time / step).floor() * step).to_string());
                }
            }
            (Self::Without(metric), _) => {
                let query = form["query"].replace(&format!("{metric}{{"), "absent_metric{");
                form.insert("query".to_owned(), query);
            }
            _ => {}
        }
        let request = ureq::post(url)
            .config()
            .proxy(None)
            .http_status_as_error(false)
            .build();
        let mut reply = request.send_form(form).unwrap();
        let mut body = reply.body_mut().read_to_string().unwrap();
        if self == Self::Azure {
            let mut json: Value = serde_json::from_str(&body).unwrap();
            for row in json["data"]["result"].as_array_mut().into_iter().flatten() {
                for value in row["metric"].as_object_mut().unwrap().values_mut() {
                    *value = value.as_str().unwrap().to_lowercase().into();
                }
            }
            body = json.to_string();
        }
        Response::new(reply.status().as_u16(), body)
    }
}
