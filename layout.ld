/* The kernel maps a binary's pages in runs, so code that the node exporter never calls is resident if it lies among
   code that it does. This puts the other commands' code apart, which saves over 1 MiB. In Rust's v0 symbols a module's
   name follows its length. A pattern that no longer matches costs only that memory. */
SECTIONS {
  .text.commands : {
    *(.text.*6advise* .text.*6doctor* .text.*7explain* .text.*7history*
      .text.*8commands3oom* .text.*8commands3top* .text.*8commands4node*
      .text.*3hpa* .text.*4past* .text.*10prometheus* .text.*10repository*)
  }
} INSERT AFTER .text;
