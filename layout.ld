/* The kernel maps a binary's pages in runs, so code that a command never calls is resident if it lies among code that
   it does. This keeps together what is used together. In Rust's symbols a module's name follows its length. A function
   goes to the first pattern that it matches, and a pattern that no longer matches costs only memory. */
SECTIONS {
  .text.parts : {
    *(.text.*gimli* .text.*addr2line* .text.*rustc_demangle* .text.*clap_complete* .text.*annotate_snippets*)
    *(.text.*clap_builder* .text.*6inputs5flags*)
    *(.text.*regex_* .text.*aho_corasick* .text.*jsonpath* .text.*4pest* .text.*globset* .text.*6ignore*)
    *(.text.*10repository* .text.*6advise5apply* .text.*7similar*)
    *(.text.*6doctor* .text.*7explain* .text.*8commands3oom* .text.*8commands3top* .text.*8commands4node*
      .text.*8commands7history* .text.*4past6moment* .text.*11autoscalers* .text.*9exporters* .text.*13node_requests*)
    *(.text.*serde_saphyr* .text.*granit_parser*)
    *(.text.*6advise* .text.*7history* .text.*4past* .text.*7sources10prometheus* .text.*6memgap3hpa*)
    *(.text.*3hpa* .text.*10neighbours*)
    *(.text.*8exporter* .text.*6memory3oom* .text.*6cgroup* .text.*10web_config* .text.*17prometheus_client*)
    *(.text.*10kubernetes* .text.*k8s_openapi*)
    *(.text.*6rustls* .text.*webpki* .text.*4ring*)
  }
} INSERT AFTER .text;
