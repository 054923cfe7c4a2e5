"""Each vendor's messages for a stretch of speech, in the shape that it sends them. A word lasts 0.5 s."""


def spans(text, start):
    return [(word, start + n * 0.5, start + (n + 1) * 0.5) for n, word in enumerate(text.split())]


def end_of(text, start):
    return start + 0.5 * max(1, len(text.split()))


def bare(word):
    return word.strip(".,?").lower()


def deepgram_words(text, start, **more):
    return [
        {"word": bare(word), "punctuated_word": word, "start": a, "end": b, "confidence": 0.9, **more}
        for word, a, b in spans(text, start)
    ]


def deepgram(text, start, final=True, connection="one", channel=(0, 1), speaker=0):
    best = {"transcript": text, "confidence": 0.9, "words": deepgram_words(text, start, speaker=speaker)}
    model = {"name": "general", "version": "1", "arch": "nova-3"}
    return [
        {
            "type": "Results",
            "channel_index": list(channel),
            "start": start,
            "duration": end_of(text, start) - start,
            "is_final": final,
            "speech_final": False,
            "channel": {"alternatives": [best]},
            "metadata": {"request_id": connection, "model_info": model, "model_uuid": "m"},
        },
        {"type": "UtteranceEnd", "channel": [0, 1], "last_word_end": start},
    ]


def flux(text, start, final=True, connection="one"):
    turn = {
        "type": "TurnInfo",
        "request_id": connection,
        "sequence_id": 1,
        "turn_index": int(start),
        "audio_window_start": start,
        "audio_window_end": end_of(text, start),
        "transcript": text,
        "words": [{"word": word, "confidence": 0.9} for word in text.split()],
        "end_of_turn_confidence": 0.8,
    }
    return [turn | {"event": event} for event in ("EagerEndOfTurn", "EndOfTurn" if final else "TurnResumed")]


def aws(text, start, final=True, connection="one"):
    items = []
    for word, a, b in spans(text, start):
        items.append(
            {
                "Content": word.strip(".,"),
                "StartTime": a,
                "EndTime": b,
                "Type": "pronunciation",
                "Speaker": "0",
            }
        )
        if word[-1] in ".,":
            items.append({"Content": word[-1], "StartTime": b, "EndTime": b, "Type": "punctuation"})
    result = {
        "ResultId": f"{connection}-{start}",
        "StartTime": start,
        "EndTime": end_of(text, start),
        "IsPartial": not final,
        "Alternatives": [{"Transcript": text, "Items": items}],
    }
    return [{"Transcript": {"Results": []}}, {"Transcript": {"Results": [result]}}]


def google_v1(text, start, final=True, connection="one", earlier=()):
    words = [
        {"word": word, "startTime": f"{a}s", "endTime": f"{b}s"}
        for word, a, b in [*earlier, *spans(text, start)]
    ]
    best = {"transcript": f" {text}"} | ({"confidence": 0.9, "words": words} if final else {})
    result = {"alternatives": [best], "resultEndTime": f"{end_of(text, start)}s"}
    return [{"results": [result | ({"isFinal": True} if final else {})]}]


def google_v2(text, start, final=True, connection="one"):
    def parts(time):
        return {"seconds": str(int(time))} | ({"nanos": int(time % 1 * 1e9)} if time % 1 else {})

    words = [
        {"word": word, "start_offset": parts(a), "end_offset": parts(b)} for word, a, b in spans(text, start)
    ]
    best = {"transcript": text, "words": words if final else []}
    return [
        {
            "results": [
                {"alternatives": [best], "is_final": final, "result_end_offset": parts(end_of(text, start))}
            ]
        }
    ]


def azure(text, start, final=True, connection="one"):
    def ticks(a, b):
        return {"Offset": int(a * 1e7), "Duration": int((b - a) * 1e7)}

    result = ticks(start, end_of(text, start))
    if not final:
        return [result | {"Text": text}]
    words = [{"Word": bare(word), **ticks(a, b)} for word, a, b in spans(text, start)]
    best = [{"Confidence": 0.5, "Display": text, "Words": words}, {"Confidence": 0.9, "Display": "wrong"}]
    return [result | {"RecognitionStatus": "Success" if text else "NoMatch", "NBest": best}]


def assemblyai(text, start, final=True, connection="one"):
    def turn(formatted):
        said = text if formatted else " ".join(map(bare, text.split()))
        return {
            "type": "Turn",
            "turn_order": int(start),
            "turn_is_formatted": formatted,
            "end_of_turn": final,
            "end_of_turn_confidence": 0.9,
            "transcript": said,
            "words": [
                {
                    "text": word,
                    "start": int(a * 1000),
                    "end": int(b * 1000),
                    "confidence": 0.9,
                    "word_is_final": final,
                }
                for word, a, b in spans(said, start)
            ],
        }

    return [{"type": "Begin", "id": connection, "expires_at": 1800000000}, turn(False), turn(True)]


def speechmatics(text, start, final=True, connection="one", speaker="S1"):
    results = []
    for word, a, b in spans(text, start):
        for kind, content, begins in (
            ("word", word.strip(".,"), a),
            ("punctuation", word[len(word.strip(".,")) :], b),
        ):
            if content:
                best = {"content": content, "confidence": 1.0, "speaker": speaker}
                results.append({"type": kind, "start_time": begins, "end_time": b, "alternatives": [best]})
    metadata = {"start_time": start, "end_time": end_of(text, start), "transcript": f"{text} "}
    return [
        {"message": "RecognitionStarted", "id": connection},
        {
            "message": "AddTranscript" if final else "AddPartialTranscript",
            "metadata": metadata,
            "results": results,
        },
        {"message": "AddTranslation", "results": [{"content": "autre chose"}]},
    ]


def vosk(text, start, final=True, connection="one"):
    if not final:
        return [{"partial": text}]
    words = [{"conf": 1.0, "start": a, "end": b, "word": word} for word, a, b in spans(text, start)]
    return [{"result": words, "text": text} if text else {"text": ""}]


def openai(text, start, final=True, connection="one"):
    def event(kind, **fields):
        return {"type": kind, "event_id": "e", "item_id": f"item-{connection}-{start}", **fields}

    transcription = "conversation.item.input_audio_transcription"
    messages = [
        {"type": "session.created", "event_id": "e", "session": {"type": "transcription", "id": connection}},
        event("input_audio_buffer.speech_started", audio_start_ms=int(start * 1000)),
        *(event(f"{transcription}.delta", delta=f" {word}") for word in text.split()),
        event("response.output_audio_transcript.delta", delta="the model's own reply"),
    ]
    ending = [
        event("input_audio_buffer.speech_stopped", audio_end_ms=int(end_of(text, start) * 1000)),
        event("input_audio_buffer.committed"),
        event(
            f"{transcription}.completed",
            transcript=text,
            content_index=0,
            usage={"type": "duration", "seconds": 3},
        ),
    ]
    return messages + ending * final


VENDORS = [deepgram, flux, aws, google_v1, google_v2, azure, assemblyai, speechmatics, vosk, openai]
