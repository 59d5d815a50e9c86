//! Recognises text that is given in place of objects, so that the message can say what to give.

use super::error::{FileError, Pasted};

pub fn recognise(file: &str, text: &str) -> Option<FileError> {
    let prompt = || first_line(text, is_prompt).map(|line| Pasted::Prompt { line });
    if let Some(pasted) = kubectl_text(text).or_else(prompt) {
        return Some(FileError::Pasted(file.to_owned(), pasted));
    }
    first_line(text, is_helm_action).map(|line| FileError::HelmTemplate(file.to_owned(), line))
}

fn kubectl_text(text: &str) -> Option<Pasted> {
    if let Some(header) = text.lines().find(|line| is_table_header(line)) {
        if header.contains("MEMORY(bytes)") {
            return Some(Pasted::Usage);
        }
        return Some(Pasted::Table);
    }
    let has_field = |name: &str| text.lines().any(|line| line.starts_with(name));
    if !has_field("Name:  ") {
        return None;
    }
    let command = if has_field("Reference:") {
        "kubectl get hpa,deployments,pods,podmetrics -o yaml"
    } else if has_field("Allocatable:") {
        "kubectl get nodes,pods -A -o yaml"
    } else {
        "kubectl get KIND NAME -o yaml"
    };
    Some(Pasted::Description(command))
}

fn first_line(text: &str, is_wanted: fn(&str) -> bool) -> Option<usize> {
    text.lines().position(is_wanted).map(|index| index + 1)
}

fn is_table_header(line: &str) -> bool {
    let first_columns = ["NAME  ", "NAMESPACE  ", "POD  "];
    first_columns.iter().any(|column| line.starts_with(column))
}

fn is_prompt(line: &str) -> bool {
    let commands = ["kubectl ", "oc get ", "helm template ", "$ "];
    !line.starts_with([' ', '#']) && commands.iter().any(|command| line.contains(command))
}

fn is_helm_action(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '-']);
    line.starts_with("{{")
        || line.contains(": {{")
        || line.contains("{{ .Values")
        || line.contains("{{ include")
}
