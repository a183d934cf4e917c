document.querySelector("[data-marked]")?.scrollIntoView({ block: "center", inline: "start" });
