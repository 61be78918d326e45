//! An HTTP server on loopback that remembers what it was asked.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub url: String,
    /// Names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, answer) = (Arc::clone(&server.requests), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, answer) = (Arc::clone(&requests), Arc::clone(&answer));
                std::thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    answer(&request).write(&stream).ok()
                });
            }
        });
        server
    }

    /// Gives these replies in turn, and the last one from then on.
    pub fn replying(replies: Vec<Reply>) -> Self {
        let replies = Mutex::new(replies);
        Self::start(move |_| {
            let mut replies = replies.lock().unwrap();
            if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }
        })
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut stream = BufReader::new(stream);
        let mut head =
            stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let [method, url, _]: [String; 3] =
            head.next()?.split(' ').map(str::to_owned).collect::<Vec<_>>().try_into().ok()?;
        let header = |line: String| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let mut headers: HashMap<String, String> = HashMap::new();
        for (name, value) in head.filter_map(header) {
            // HTTP's own rule for a header that is sent twice.
            headers
                .entry(name)
                .and_modify(|first| *first += &format!(", {value}"))
                .or_insert(value);
        }
        let mut body =
            vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        Some(Self { method, url, headers, body })
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Whether it is a mutation, or a request that changes something through REST.
    pub fn is_a_write(&self) -> bool {
        self.holds("mutation") || self.method != "GET" && self.url.starts_with("/api/v3/repos/")
    }

    /// Whether its address or its body holds this text.
    pub fn holds(&self, text: &str) -> bool {
        self.url.contains(text) || String::from_utf8_lossy(&self.body).contains(text)
    }
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string().into_bytes() }
    }

    pub fn with(mut self, header: &str, value: &str) -> Self {
        self.headers.push((header.into(), value.into()));
        self
    }

    /// The connection closes with no reply at all.
    pub fn lost() -> Self {
        Self::new(0, "")
    }

    fn write(&self, mut stream: &TcpStream) -> std::io::Result<()> {
        if self.status == 0 {
            return Ok(());
        }
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "HTTP/1.1 {} Status\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
            self.status,
            self.body.len()
        );
        stream.write_all(&[head.as_bytes(), &self.body].concat())
    }
}
